#!/bin/sh
# What the containers of docker-compose.yml run. The coordinator leaves its join command in a volume that only they mount.
set -eu
invitation=/var/lib/invitation/command
task=$1
shift

case $task in
coordinator)
	hydra cluster init --listen 0.0.0.0:7443 --host coordinator >"$invitation.new"
	mv "$invitation.new" "$invitation"
	exec hydra serve --listen 0.0.0.0:7080 "$@"
	;;
coordinator-health)
	hydra cluster status --json | grep -q '"serving":true'
	;;
node)
	read -r token _ _ _ _ _ pin <"$invitation"
	# Set-up mounts this file, so the host's engine must find it under the same path.
	install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$HYDRA_HOME/ca.pem"
	export HYDRA_JOIN_TOKEN="${token#*=}" SSL_CERT_FILE="$HYDRA_HOME/ca.pem"
	# A node that has enrolled needs no token, and one that was revoked must not find the new one.
	! ls "$HYDRA_HOME"/node/*/node.json >/dev/null 2>&1 || unset HYDRA_JOIN_TOKEN
	exec hydra join --pin "$pin" "$@"
	;;
node-health)
	find "$HYDRA_HOME/node" -maxdepth 2 -name healthy -newermt '15 seconds ago' | grep -q .
	;;
*)
	echo "there is no task \"$task\": name coordinator, node, coordinator-health or node-health" >&2
	exit 2
	;;
esac
