package evidence

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/secret"
)

// shape is a way to tell a credential by its look. The last group of its pattern is the credential.
type shape struct {
	name    string
	pattern *regexp.Regexp
}

// issued are the shapes that issuers give their credentials. They are sure enough to apply to any artifact.
var issued = []shape{
	{"private key", regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z ]*-----|\z))`)},
	{"API key", regexp.MustCompile(`\b(sk-[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,})`)},
	{"access token", regexp.MustCompile(`(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{20,}|xox[abeprs]-[\w-]{10,})`)},
	{"AWS key", regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`)},
	{"signed token", regexp.MustCompile(`(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})`)},
}

// placed are told by where they stand. They fit too much ordinary code, so they apply to logs and the evidence only.
var placed = []shape{
	{"password", regexp.MustCompile(`://[^\s/:@\[]*:([^\s/@\[]+)@`)},
	{"credential", regexp.MustCompile(`(?i)\bauthorization["']?\s*[:=]\s*["']?(?:bearer|basic|token) +([\w.~+/=-]{8,})`)},
	{"credential", regexp.MustCompile(`(?i)(?:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)["']? ?[:=] ?["']?([\w+/][\w.~+/=!@#$%^&*-]{7,})`)},
}

var secretName = regexp.MustCompile(`(?i)(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)_?KEY)$`)

// Secrets finds credentials: the values of a process's secret variables, and whatever looks like one.
type Secrets struct{ values func(string) string }

// NewSecrets takes NAME=value pairs. The variables that are named, or whose names say so, are secret.
func NewSecrets(environ []string, named ...string) Secrets {
	values := map[string]string{}
	named = named[:len(named):len(named)]
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if values[name] = value; secretName.MatchString(name) && !slices.Contains(placeholders, strings.ToLower(value)) {
			named = append(named, name)
		}
	}
	return Secrets{secret.Redactor(func(name string) string { return values[name] }, named...)}
}

// SecretsOf is NewSecrets for this process, and for a run's plain variables. A repository can set those, so one of
// them never takes the place of the process's own.
func SecretsOf(plain, named []string) Secrets {
	return NewSecrets(slices.Concat(plain, os.Environ()), named...)
}

// placeholders stand in secret variables for no secret, and are common in any log.
var placeholders = []string{"postgres", "password", "changeme", "disabled", "undefined"}

// isWord spares what follows "token:" in prose and code: a plain word, a variable's name or an exception's.
func isWord(text string) bool { return len(text) < 20 && word.MatchString(text) }

var word = regexp.MustCompile(`^([A-Z]?[a-z]+|[A-Za-z]*([._][A-Za-z._]*|Error|Exception))$`)

func (s Secrets) redact(text string, shapes ...[]shape) (redacted, first string) {
	if s.values != nil {
		if redacted = s.values(text); redacted != text {
			text, first = redacted, "the value of a secret variable"
		}
	}
	for _, group := range shapes {
		for _, shape := range group {
			var kept strings.Builder
			done := 0
			for _, at := range shape.pattern.FindAllStringSubmatchIndex(text, -1) {
				from, to := at[len(at)-2], at[len(at)-1]
				if shape.name == "credential" && isWord(text[from:to]) {
					continue
				}
				kept.WriteString(text[done:from] + "[redacted " + shape.name + "]")
				if done = to; first == "" {
					first = "what looks like a secret (" + shape.name + ")"
				}
			}
			if done > 0 {
				text = kept.String() + text[done:]
			}
		}
	}
	return text, first
}

var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]`)

// Clean returns text in which inText finds nothing. Redacting one secret can complete the shape of another.
func (s Secrets) Clean(text string) string {
	text = terminalCode.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
	for range 8 {
		var found string
		if text, found = s.redact(text, issued, placed); found == "" {
			return text
		}
	}
	return "[redacted]"
}

// inText and inArtifact name the kind of the first secret, never the secret, or return "".
func (s Secrets) inText(text string) string {
	_, found := s.redact(text, issued, placed)
	return found
}

func (s Secrets) inArtifact(content []byte) string {
	_, found := s.redact(string(content), issued)
	return found
}
