# shellcheck shell=sh
# What hydra does inside an app's sandbox. The host sends this file with a call to one of its functions.

state=/tmp/.hydra-app
mkdir -p "$state"
export DISPLAY=:0

# aside COMMAND... runs hydra's own programs without the project's variables, which could change or break them.
aside() { env -i PATH=/usr/bin:/bin HOME="$state" DISPLAY=:0 LANG=C.UTF-8 "$@"; }

# The sandbox is the boundary. Chromium's own would need privileges that it lacks.
browser="chromium --no-sandbox --test-type --no-first-run --disable-gpu --disable-background-networking --disable-component-update --allow-browser-signin=false"

# within SECONDS COMMAND... waits until a command succeeds.
within() {
	tries=$(($1 * 10))
	shift
	until "$@" >/dev/null 2>&1; do
		tries=$((tries - 1))
		[ "$tries" -gt 0 ] || return 1
		sleep 0.1
	done
}

start_desktop() {
	aside Xvfb :0 -screen 0 1280x800x24 -nolisten tcp -noreset >"$state/desktop.log" 2>&1 &
	within 60 xprop -root || { cat "$state/desktop.log"; return 1; }
	aside matchbox-window-manager -use_titlebar no >/dev/null 2>&1 &
}

# share_desktop WEB_PORT VNC_PORT
share_desktop() {
	aside x11vnc -localhost -noipv6 -rfbport "$2" -rfbportv6 -1 -forever -shared -nopw -quiet >>"$state/desktop.log" 2>&1 &
	aside websockify --web /usr/share/novnc "127.0.0.1:$1" "127.0.0.1:$2" >>"$state/desktop.log" 2>&1 &
	for port in "$@"; do
		within 60 grep -q "$(printf ':%04X 0*:0000 0A' "$port")" /proc/net/tcp || { cat "$state/desktop.log"; return 1; }
	done
}

# The app's processes are known by a variable that they inherit, and by their session if they drop that.
processes() {
	grep -lsz '^HYDRA_APP_PROCESS=' /proc/[0-9]*/environ | cut -d / -f 3
	[ ! -s "$state/session" ] || pgrep --runstates R,S,D,T --session "$(cat "$state/session")"
}

stopped() { [ -z "$(processes)" ]; }

killed() {
	# shellcheck disable=SC2046 # one argument for each process
	stopped || { kill -9 $(processes) && false; }
}

stop_app() {
	# shellcheck disable=SC2046 # one argument for each process
	stopped || kill $(processes) 2>/dev/null
	within 3 stopped || within 30 killed
	rm -f "$state/session" "$state/exit"
	clear_log
}

clear_log() { : >"$state/log"; }

# start_app COMMAND
start_app() {
	printf '%s\n' "$1" >"$state/start"
	# shellcheck disable=SC2016 # the inner shell expands these
	HYDRA_APP_PROCESS=1 BROWSER=none ELECTRON_DISABLE_SANDBOX=1 ELECTRON_ENABLE_LOGGING=1 \
		setsid sh -c 'echo $$ >"$1/session"; bash "$1/start"; echo $? >"$1/exit"' sh "$state" >>"$state/log" 2>&1 &
	within 60 test -s "$state/session"
}

# observe prints, apart by NULs: whether the app has ended, its windows, the sockets and the end of its log.
observe() {
	if stopped; then cat "$state/exit" 2>/dev/null || echo 137; fi
	printf '\0'
	[ "$1" != window ] || xprop -root _NET_CLIENT_LIST | grep -o '0x[0-9a-f]*'
	printf '\0'
	cat /proc/net/tcp /proc/net/tcp6 2>/dev/null
	printf '\0'
	[ -f "$state/log" ] || return 0
	tail -c 65536 "$state/log"
	# The log counts as memory.
	[ "$(wc -c <"$state/log")" -lt 16777216 ] || clear_log
}

# visit URL loads a page once, takes its picture, and adds what its scripts said to the log.
visit() {
	rm -rf "$state/visit" "$state/screen.png"
	# shellcheck disable=SC2086 # the words of a command
	aside timeout -k 5 120 $browser --headless --user-data-dir="$state/visit" --enable-logging=stderr --window-size=1280,800 \
		--timeout=60000 --screenshot="$state/screen.png" "$1" >"$state/visit.log" 2>&1 </dev/null
	sed -n 's/^\[[^]]*:CONSOLE[^]]*\] /browser: /p' "$state/visit.log" | grep -v '"\[vite\] connect' >>"$state/log"
	[ -s "$state/screen.png" ] || { tail -n 5 "$state/visit.log"; return 1; }
}

# show URL opens a page on the desktop, in place of the last.
show() {
	pkill -9 -f -- "--user-data-dir=$state/shown"
	# shellcheck disable=SC2086 # the words of a command
	aside $browser --user-data-dir="$state/shown$$" "$1" >/dev/null 2>&1 &
	for old in "$state"/shown*; do
		[ "$old" = "$state/shown$$" ] || rm -rf "$old"
	done
}

photograph_desktop() { aside scrot --overwrite "$state/screen.png"; }

picture() { base64 -w 0 "$state/screen.png"; }
