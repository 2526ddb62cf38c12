# shellcheck shell=sh
# The first process of every sandbox is a POSIX shell that reads this file, and then calls to its functions,
# from standard input. As process 1 it cannot be killed from the inside, and at end-of-file it exits, which
# ends every other process. It needs only builtins; cat, mkfifo and sleep are used where they exist.
#
# Descriptors: 3 and 4 are a command's output and errors, 7 and 8 the host's, and 9 is the host's input.

# "kill -9 -1" below would be a disaster anywhere but in a process namespace of our own.
[ "$$" = 1 ] || { echo "the sandbox's shell is not process 1" >&2; exit 1; }

exec 7>&1 8>&2 9<&0 >/dev/null 2>&1
control=/run/hydra
shell=$(command -v bash) || shell=/bin/sh
relays='' timer='' wired=0 lifetime=0

# Output passes through a pair of relays, so that processes left in the background can be cut off from later
# commands. Without the tools for that, it goes straight to the host.
wire() {
	wired=$((wired + 1))
	out=$control/out$wired err=$control/err$wired
	if command -v cat && mkfifo "$out" "$err"; then
		(trap '' HUP TERM && exec cat <"$out" >&7 3>&- 4>&-) &
		relays=$!
		(trap '' HUP TERM && exec cat <"$err" >&8 3>&- 4>&-) &
		relays="$relays $!"
		exec 3>"$out" 4>"$err"
	else
		relays=''
		exec 3>&7 4>&8
	fi
}

# detach sends what background processes print from now on to nowhere. They must not get SIGPIPE.
detach() {
	[ -n "$relays" ] || return 0
	if [ -p "$out" ] && [ -p "$err" ] && command exec 5<"$out" 6<"$err"; then
		cat <&5 3>&- 4>&- &
		cat <&6 3>&- 4>&- &
		exec 5<&- 6<&-
	fi
	for relay in $relays; do
		kill -9 "$relay"
		wait "$relay"
	done
	wire
}

# Process 1 ignores signals from inside, so the timer speaks to it as the host would.
arm() {
	(
		trap '' HUP TERM
		exec 3>&- 4>&-
		sleep "$lifetime" && printf '\nexit\n' >/proc/1/fd/0
	) &
	timer=$!
}

# others succeeds if any process lives that is not the supervisor's own.
others() {
	for entry in /proc/[0-9]*; do
		case " 1 $relays $timer " in *" ${entry#/proc/} "*) continue ;; esac
		read -r stat <"$entry/stat" || continue
		case ${stat##*) } in Z* | X* | ?" $timer "*) continue ;; esac
		return 0
	done
	return 1
}

sweep() {
	kill -9 -1
	wait
	relays='' timer=''
	while others; do kill -9 -1; done
	wire
	arm
}

count_memory_kills() {
	kills=0
	for events in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
		[ -r "$events" ] || continue
		while read -r name value; do
			[ "$name" = oom_kill ] && kills=$value
		done <"$events"
	done
}

# run MARK LIFETIME EXPORTS SCRIPT ends both streams with MARK and a line of facts.
run() {
	lifetime=$2
	# While the command runs, a line from the host means "stop it", and end-of-file that the host is dead.
	(
		trap '' HUP TERM
		while read -r _ <&9; do
			trap 'exit 0' USR1
			kill -9 -1
		done
		while :; do kill -9 -1; done
	) &
	watchdog=$!
	# In the foreground, since a background job would inherit an ignored SIGINT.
	(
		printf '%s\n' "$4" >"$control/command" && cd /workspace || exit 126
		set -- "$shell" "$control/command" "$3"
		eval "$3"
		exec "$1" "$2"
	) </dev/null >&3 2>&4 3>&- 4>&- 7>&- 8>&- 9<&-
	status=$?
	kill -USR1 "$watchdog"
	wait "$watchdog"
	ended=$?
	swept=0 background=0
	if [ "$ended" = 0 ] || [ "$ended" = 137 ]; then
		swept=1
		sweep
	elif others; then
		background=1
	fi
	[ "$status" = 0 ] || count_memory_kills
	full=0
	echo >/tmp/.hydra-room || full=1
	true >/tmp/.hydra-room
	facts="$status $swept $background ${kills:-0} $full"
	if ! { printf '%s%s\n' "$1" "$facts" >&3 && printf '%s\n' "$1" >&4; }; then
		sweep
		printf '%s%s\n' "$1" "$facts" >&3
		printf '%s\n' "$1" >&4
	fi
}
