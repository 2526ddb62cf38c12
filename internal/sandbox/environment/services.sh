# shellcheck shell=sh
# Starts a project's services afresh before a test run, on the sandbox's own loopback.

services=/tmp/.hydra/services

listening() { grep -qs ":$(printf %04X "$1") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# serve PORT COMMAND stops what last served the port, and returns once COMMAND listens there.
serve() {
	folder=$services/$1
	if [ -f "$folder/pid" ]; then
		kill -9 "-$(cat "$folder/pid")" 2>/dev/null || true
		patiently "port $1 stays in use" free "$1"
	fi
	rm -rf "$folder"
	mkdir -p "$folder"
	SERVICE_DIR=$folder setsid sh -c "$2" >"$folder/log" 2>&1 &
	pid=$!
	echo "$pid" >"$folder/pid"
	patiently "nothing listens on port $1" started "$1"
}

free() { ! listening "$1"; }

started() {
	listening "$1" && return
	kill -0 "$pid" 2>/dev/null || give_up "the service for port $1 has exited"
	return 1
}

# patiently COMPLAINT CHECK... repeats a check for up to two minutes.
patiently() {
	complaint=$1 tries=0
	shift
	until "$@"; do
		tries=$((tries + 1))
		[ "$tries" -lt 2400 ] || give_up "$complaint"
		sleep 0.05
	done
}

give_up() {
	tail -n 20 "$folder/log"
	echo "$1"
	exit 1
}

start_postgres() (
	for programs in /usr/lib/postgresql/*/bin; do PATH=$PATH:$programs; done
	# initdb insists on a name for its user, which an image does not have for the host's id.
	if ! id -un >/dev/null 2>&1; then
		echo "hydra:x:$(id -u):$(id -g)::/tmp:/bin/sh" >/tmp/.hydra/passwd
		export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/.hydra/passwd NSS_WRAPPER_GROUP=/etc/group
	fi
	# shellcheck disable=SC2016 # the service's own shell expands it
	serve 5432 'initdb --no-sync --auth trust --username postgres --encoding UTF8 "$SERVICE_DIR/data" &&
		exec postgres -D "$SERVICE_DIR/data" -k "$SERVICE_DIR" -F'
	folder=$services/5432
	patiently "Postgres accepts no connection" pg_isready --quiet --host localhost
)

start_redis() {
	# shellcheck disable=SC2016 # the service's own shell expands it
	serve 6379 'exec redis-server --save "" --dir "$SERVICE_DIR"'
}
