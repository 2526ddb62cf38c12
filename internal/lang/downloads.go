package lang

import (
	"os"
	"regexp"
	"strings"
)

// Downloads is how the user's package managers for one language reach their packages. It is read from the user's
// own variables and files, never from a repository, because set-up may connect to what it names.
type Downloads struct {
	// Env holds the variables of set-up alone: where the user's registries are, and where downloads go. Passwords
	// are removed from them unless the user opts in.
	Env []string
	// Script runs ahead of each step of a set-up that has a way out. HYDRA_PROXY holds the proxy's URL.
	Script string
	// Registries are the URLs or hosts that the user has configured.
	Registries []string
	// AskRegistries is a command for the user's machine that prints the registries which apply by default.
	AskRegistries []string
	// Proxy is the one that the package managers' own settings name. ProxyVariables give them set-up's in its place.
	Proxy          string
	ProxyVariables []string
	// CredentialFiles, relative to the home folder, reach set-up only when the user opts in.
	CredentialFiles []string
	// Certificates are files of authorities that the package managers trust. CertificateVariables tell them where
	// set-up's bundle is.
	Certificates, CertificateVariables []string
}

var webAddress = regexp.MustCompile(`https?://[^\s"',|\]}]+`)

// Addresses returns the URLs in some texts.
func Addresses(texts ...string) []string {
	return webAddress.FindAllString(strings.Join(texts, " "), -1)
}

// UserAddresses returns the URLs that the user's settings files give to keys which hold a match of a pattern. A
// value may go on over further lines.
func UserAddresses(key string, files ...string) (addresses []string) {
	wanted := regexp.MustCompile(`(?i)` + key)
	for _, file := range files {
		text, _ := os.ReadFile(file)
		inValue := false
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
				continue
			}
			before, _, _ := strings.Cut(line, "://")
			if strings.ContainsAny(before, "=: ") {
				inValue = wanted.MatchString(before)
			}
			if inValue {
				addresses = append(addresses, Addresses(line)...)
			}
		}
	}
	return addresses
}
