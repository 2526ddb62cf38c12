#!/bin/sh
# Runs one of CTest's tests: its name, its program, and that program's arguments.
name=$1 program=$2
shift 2
once=$HYDRA_CTEST/once$(printf %s "$program" | tr / _)
unset HYDRA_CTEST

leave_out() {
	echo "hydra: not selected"
	exit 0
}

# A program that CTest starts once for each of its tests runs all the selected ones the first time.
first_time() { mkdir "$once.ran" 2>/dev/null || leave_out; }

# A program that links its framework dynamically holds only the names of that framework's symbols.
if [ ! -f "$once" ]; then
	grep -a -o -m 1 -E 'InitGoogleTest|libgtest|N5Catch7Session|N5Catch7AutoReg|5Catch.?.RunContext' "$program" | head -n 1 >"$once.$$"
	mv "$once.$$" "$once"
fi
read -r framework <"$once"

case $framework in
*Catch*)
	case " $* " in *" -r"* | *" --reporter"* | *" -o "* | *" --out"* | *" --list"* | *" -l "* | *" -h "*) exec "$program" "$@" ;; esac
	if [ -n "$HYDRA_NAMES" ]; then
		first_time
		set -- "$(printf '%s\n' "$HYDRA_NAMES" | sed 's/[][\\,"*~]/\\&/g' | paste -s -d ,)"
	fi
	set -- "$@" --reporter xml
	;;
?*)
	if [ -n "$HYDRA_NAMES" ]; then
		case " $* " in *" --gtest_filter="*) first_time ;; esac
		set -- "$@" "--gtest_filter=$(printf '%s\n' "$HYDRA_NAMES" | sed 's|.*|*.&:*.&/*|' | paste -s -d :)"
	fi
	;;
*) [ -z "$HYDRA_NAMES" ] || printf '%s\n' "$HYDRA_NAMES" | grep -qxF -e "$name" || leave_out ;;
esac
exec "$program" "$@"
