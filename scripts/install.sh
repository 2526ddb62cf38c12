#!/bin/sh
# Usage: install.sh [--version VERSION] [--to FOLDER] [--from URL]
# Installs a release of hydra for this machine, once its archive matches the release's checksums.
# The defaults are the latest release, ~/.local/bin, and the releases that this script was published with.
set -eu

# fail CAUSE REMEDY
fail() {
	printf '%s\n  %s\n' "$1" "$2" >&2
	exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

platform() {
	case $(uname -s) in
	Linux) system=linux ;;
	Darwin) system=darwin ;;
	*) fail "there is no release for $(uname -s)" "use Linux or macOS; on Windows, that is WSL 2" ;;
	esac
	case $(uname -m) in
	x86_64 | amd64) echo "${system}_amd64" ;;
	aarch64 | arm64) echo "${system}_arm64" ;;
	*) fail "there is no release for $(uname -m)" "build hydra from its source: go install ./cmd/hydra" ;;
	esac
}

# download URL FILE
download() {
	curl --fail --silent --show-error --location --retry 3 --proto-redir "=https,${1%%:*}" --output "$2" --url "$1" ||
		fail "cannot download $1" "check the network, and that the release exists"
}

checksum() {
	if have sha256sum; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# Nothing runs before the last line, so a download of this script that breaks off does nothing.
main() {
	version=latest to=''
	releases=''
	while [ $# -gt 0 ]; do
		case $1 in
		--version | --to | --from) [ -n "${2:-}" ] || fail "$1 has no value" "give it one" ;;
		*) fail "there is no option $1" "use --version VERSION, --to FOLDER or --from URL" ;;
		esac
		case $1 in
		--version) version=$2 ;;
		--to) to=$2 ;;
		--from) releases=${2%/} ;;
		esac
		shift 2
	done
	to=${to:-$HOME/.local/bin}
	[ -n "$releases" ] || fail "this copy of the script belongs to no release" "name them: --from https://github.com/OWNER/REPO/releases"
	have curl || fail "curl is missing" "install it, then try again"
	have sha256sum || have shasum || fail "nothing here can check a SHA-256" "install sha256sum or shasum, then try again"
	platform=$(platform)
	work=$(mktemp -d)
	trap 'rm -rf "$work" ${staged:+"$staged"}' EXIT
	trap 'exit 130' INT TERM

	case $version in
	latest) download "$releases/latest/download/SHA256SUMS" "$work/sums" ;;
	*) download "$releases/download/v${version#v}/SHA256SUMS" "$work/sums" ;;
	esac
	entry=$(tr -d '\r' <"$work/sums" | sed -n "s/^\([0-9a-f]\{64\}\) [ *]hydra_\(v[0-9A-Za-z.-]*\)_$platform\.tar\.gz\$/\1 \2/p" | head -n 1)
	[ -n "$entry" ] || fail "the release's checksums name no archive for $platform" "name another --version, or build hydra from its source"
	version=${entry#* }
	name=hydra_${version}_$platform
	download "$releases/download/$version/$name.tar.gz" "$work/archive"
	[ "$(checksum "$work/archive")" = "${entry% *}" ] ||
		fail "$name.tar.gz does not match its checksum, so nothing was installed" "try again; if it happens again, report it"

	# A rename replaces even a hydra that is running, and leaves the old one if anything fails.
	{ mkdir -p "$to" && staged=$(mktemp "$to/.hydra.XXXXXX"); } || fail "cannot write to $to" "name another folder with --to"
	tar -xzOf "$work/archive" "$name/hydra" >"$staged"
	chmod 755 "$staged"
	said=$("$staged" version) || fail "this release does not start here" "it needs glibc 2.36 or macOS 13; elsewhere, build hydra from its source"
	mv -f "$staged" "$to/hydra"
	echo "installed $to/hydra: $said"
	case :$PATH: in *:"$to":*) ;; *) echo "add $to to your PATH" ;; esac
}

main "$@"
