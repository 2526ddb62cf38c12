#!/bin/sh
# Java reads neither the usual variables for a proxy nor those for certificates. This writes Maven's settings to the
# file $1, with the mirrors in $2, and to the file $3 the variable that leads any other program in Java to the proxy.
set -e
address=${HYDRA_PROXY#*://}
address=${address%/}
host=${address%:*} port=${address##*:}
options="-Dhttp.proxyHost=$host -Dhttp.proxyPort=$port -Dhttps.proxyHost=$host -Dhttps.proxyPort=$port -Dhttp.nonProxyHosts="
if [ -f "${SSL_CERT_FILE:-}" ]; then
	javac -d /tmp /tmp/Trust.java
	java -cp /tmp Trust "$SSL_CERT_FILE" /tmp/trust.jks
	options="$options -Djavax.net.ssl.trustStore=/tmp/trust.jks -Djavax.net.ssl.trustStorePassword=changeit"
fi
echo "export JAVA_TOOL_OPTIONS=\"$options \$JAVA_TOOL_OPTIONS\"" >"$3"

mkdir -p "${1%/*}"
proxy() { echo "<proxy><id>$1</id><protocol>$1</protocol><host>$host</host><port>$port</port></proxy>"; }
printf '<settings><localRepository>%s</localRepository><mirrors>%s</mirrors><proxies>%s</proxies></settings>\n' \
	"${1%/*}/repository" "$2" "$(proxy http)$(proxy https)" >"$1"
# The user's own settings are here only if they have let set-up see their passwords.
[ ! -f ~/.m2/settings.xml ] || echo 'set -- --global-settings ~/.m2/settings.xml "$@"' >>~/.mavenrc
