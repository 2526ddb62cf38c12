# shellcheck shell=sh
# What set-up does when pip cannot install all of a project's requirements at once. That is usual on an old commit:
# two lists disagree, a pinned version does not build on this Python, or setup.py needs the setuptools of its day.
failed=''

# install_alone OPTION VALUE installs one thing in any way that works, and notes it if none does. It prefers the
# releases before the date in as_of, if that is set.
install_alone() {
	[ -n "${as_of:-}" ] && [ -z "$1" ] && uv pip install -q --link-mode copy --exclude-newer "$as_of" "$2" >/dev/null 2>&1 && return
	output=$(pip install -q ${1:+"$1"} "$2" 2>&1) && return
	case $1 in
	-r)
		# Each line alone, without hashes, comments and options.
		# shellcheck disable=SC2013 # the spaces are replaced, so each line is one word
		for line in $(sed -e 's/[[:space:]]*\\$//' -e 's/\(^\|[[:space:]]\)#.*//' -e 's/^-r[[:space:]]*/@/' -e '/^[[:space:]]*-/d' -e 's/ /\^/g' "$2"); do
			line=$(printf %s "$line" | tr '^' ' ')
			case $line in
			@*) install_alone -r "$(dirname "$2")/${line#@}" ;;
			*[![:space:]]*) install_alone '' "$line" ;;
			esac
		done
		return
		;;
	'')
		unpinned=$(printf %s "$2" | sed 's/[<>=!~][^;]*\(;\|$\)/\1/')
		case $2 in *\;*) case ${2%%;*} in *[\<\>=]*) ;; *) unpinned=$2 ;; esac ;; esac
		[ "$unpinned" != "$2" ] && pip install -q "$unpinned" >/dev/null 2>&1 && return
		;;
	*) { pip install -q 'setuptools<70' wheel && pip install -q --no-build-isolation "$1" "$2"; } >/dev/null 2>&1 && return ;;
	esac
	printf '%s\n' "$output" | tail -n 20
	failed="$failed, $2"
}

conclude() {
	[ -z "$failed" ] || { echo "pip could not install ${failed#, }"; exit 1; }
}

set -f
