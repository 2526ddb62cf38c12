#!/bin/sh
# Usage: prepare.sh schema|namespace
# Readies a Temporal server on Postgres for HydraNet. Both steps may be repeated, and the first also upgrades.
set -eu

case $1 in
schema)
	for part in temporal:temporal temporal_visibility:visibility; do
		sql="temporal-sql-tool --plugin postgres12 --database ${part%:*}"
		$sql create-database
		$sql setup-schema --version 0.0
		$sql update-schema --schema-name "postgresql/v12/${part#*:}"
	done
	;;
namespace)
	# A closed run needs no history in Temporal once hydra has read it, so retention only bounds what the UI shows.
	temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
		temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 30d
	tries=0
	until temporal operator search-attribute create --name HydraRepo --type Keyword --name HydraState --type Keyword \
		--name HydraVerdict --type Keyword --name HydraModel --type Keyword --name HydraFirings --type Int; do
		tries=$((tries + 1))
		[ "$tries" -lt 30 ] || exit 1
		sleep 1 # a new namespace takes a few seconds to be known everywhere
	done
	;;
*)
	echo "name schema or namespace" >&2
	exit 2
	;;
esac
