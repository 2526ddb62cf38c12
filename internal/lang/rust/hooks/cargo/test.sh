#!/bin/sh
# Runs `cargo test` or `cargo nextest run` to its end, and writes all its output to the file $1.
# Options that would change the form of that output are dropped. The other arguments are cargo's.
exec >>"$1" 2>&1
report=$1.xml
shift
export CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false CARGO_TERM_COLOR=never
runner='' divided='' skip=''
for word; do
	shift
	[ -z "$skip" ] || { skip='' && continue; }
	case $runner:$word in
	:test | :t) runner=libtest && set -- "$@" test --no-fail-fast --message-format=json-render-diagnostics ;;
	:run | :r)
		runner=nextest
		printf '[profile.default.junit]\npath = "%s"\n' "$report" >"$report.toml"
		set -- "$@" run --no-fail-fast --cargo-message-format=json-render-diagnostics --tool-config-file "hydra:$report.toml"
		;;
	*:--message-format | *:--format | *:--color) skip=1 ;;
	*:-q | *:--quiet | *:-v | *:-vv | *:--verbose | *:--nocapture | *:--no-capture | *:--no-fail-fast | *:--fail-fast) ;;
	*:--message-format=* | *:--format=* | *:--color=*) ;;
	*:--) divided=1 && set -- "$@" -- ;;
	*) set -- "$@" "$word" ;;
	esac
done
if [ -n "$HYDRA_NAMES" ]; then
	set -f
	[ -n "$divided" ] || set -- "$@" --
	# shellcheck disable=SC2086 # one word for each name
	set -- "$@" $HYDRA_NAMES
	set +f
fi

# Neither runner limits a test's time. A program of tests that has reported nothing for that long is ended.
if [ "${HYDRA_TEST_TIMEOUT:-0}" != 0 ] && [ "$runner" = libtest ]; then
	(
		trap 'kill $! 2>/dev/null; exit' TERM
		while size=$(wc -c <"${report%.xml}"); do
			sleep "$HYDRA_TEST_TIMEOUT" &
			wait $!
			[ "$size" = "$(wc -c <"${report%.xml}")" ] || continue
			for process in /proc/[0-9]*; do
				case $(readlink "$process/exe" 2>/dev/null) in
				*/deps/* | */rust_out) printf '\nhydra: a test ran out of time\n' && kill -9 "${process#/proc/}" ;;
				esac
			done
		done
	) &
	trap 'kill $!; wait' EXIT
fi
cargo "$@"
