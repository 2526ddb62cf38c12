# shellcheck shell=sh
# Shared by the scripts in this folder, which run from the repository's root.

tools=$PWD/.tools

say() { printf '==> %s\n' "$*" >&2; }

# fail CAUSE REMEDY
fail() {
	printf '%s\n  %s\n' "$1" "$2" >&2
	exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		fail "this step needs root, and sudo is missing: $*" "run it as root, then try again"
	fi
}

apt_install() {
	have apt-get || fail "missing: $*" "install that with your package manager, then try again"
	say "installing $* with apt"
	if [ -z "${apt_updated:-}" ]; then
		as_root apt-get -qq update
		apt_updated=1
	fi
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

# need PROGRAM PACKAGE...
need() {
	have "$1" && return
	shift
	apt_install "$@"
}

# fresh STAMP FILE... succeeds if `stamp` was last called with files of the same content.
fresh() {
	name=$1
	shift
	[ "$(cat "$tools/$name.stamp" 2>/dev/null)" = "$(cat "$@" | cksum)" ]
}

stamp() {
	name=$1
	shift
	cat "$@" | cksum >"$tools/$name.stamp"
}
