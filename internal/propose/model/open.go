package model

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// DefaultOllamaModel is used when no model is set and Ollama is running.
const DefaultOllamaModel = "qwen3.5:9b"

// recommendedModels are those for larger and smaller machines, in the order in which Default picks them.
var recommendedModels = []string{"qwen3.6:27b", "gpt-oss:20b", DefaultOllamaModel, "qwen3.5:latest", "qwen3.5:4b"}

const nameRemedy = "name it as ollama/NAME, openai/NAME, anthropic/NAME, gemini/NAME or azure/DEPLOYMENT, such as ollama/" + DefaultOllamaModel

// Open returns a client for a model, named as PROVIDER/NAME. It makes no request.
func Open(name string, getenv func(string) string) (Client, error) {
	return open(name, getenv, defaultPatience)
}

func open(name string, getenv func(string) string, p patience) (Client, error) {
	e, err := resolve(name, getenv)
	if err != nil {
		return nil, err
	}
	c := &client{endpoint: e, patience: p}
	switch httpClient := newHTTPClient(e, p); e.provider {
	case "ollama":
		c.provider = &ollama{endpoint: e, http: httpClient, contextLength: getenv("OLLAMA_CONTEXT_LENGTH")}
	case "openai", "azure":
		c.provider = newOpenAI(e, httpClient)
	case "gemini":
		if c.provider, err = newGemini(e, httpClient); err != nil {
			return nil, err
		}
	default:
		c.provider = newAnthropic(e, httpClient)
	}
	return c, nil
}

// Default names the model to use when none is set: one on a running Ollama. Code goes to a paid
// service only when the user has named it, so otherwise the error lists the --model for each key that is set.
func Default(ctx context.Context, getenv func(string) string) (string, error) {
	e, err := resolve("ollama/"+DefaultOllamaModel, getenv)
	if err != nil {
		return "", err
	}
	probe, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	installed, err := (&ollama{endpoint: e, http: newHTTPClient(e, defaultPatience)}).localModels(probe)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	for _, name := range recommendedModels {
		if slices.Contains(installed, name) {
			return "ollama/" + name, nil
		}
	}
	if len(installed) > 0 {
		coder := slices.IndexFunc(installed, func(name string) bool { return strings.Contains(name, "code") })
		return "ollama/" + installed[max(coder, 0)], nil
	}
	cause, remedies := "has no chat model", []string{"run: ollama pull " + DefaultOllamaModel}
	if err != nil {
		cause, remedies = "does not answer", []string{"start Ollama (ollama serve), then run: ollama pull " + DefaultOllamaModel}
	}
	if getenv("ANTHROPIC_API_KEY") != "" {
		remedies = append(remedies, "or, as ANTHROPIC_API_KEY is set, pass {model} anthropic/"+suggestedAnthropicModel)
	}
	if getenv("OPENAI_BASE_URL") != "" {
		remedies = append(remedies, "or, as OPENAI_BASE_URL is set, pass {model} openai/NAME for a model on that server")
	} else if getenv("OPENAI_API_KEY") != "" {
		remedies = append(remedies, "or, as OPENAI_API_KEY is set, pass {model} openai/"+suggestedOpenAIModel)
	}
	if getenv("GEMINI_API_KEY") != "" {
		remedies = append(remedies, "or, as GEMINI_API_KEY is set, pass {model} gemini/"+suggestedGeminiModel)
	}
	if getenv("AZURE_OPENAI_ENDPOINT") != "" {
		remedies = append(remedies, "or, as AZURE_OPENAI_ENDPOINT is set, pass {model} azure/DEPLOYMENT")
	}
	if len(remedies) == 1 {
		remedies = append(remedies, "or set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, and pass {model} anthropic/NAME, openai/NAME or gemini/NAME")
	}
	return "", &Error{Kind: Rejected, Cause: fmt.Sprintf("no model is set, and %s %s", e, cause), Remedy: fault.Remedy(strings.Join(remedies, "\n  "))}
}

// HasProvider reports whether the variables set up a provider other than Ollama.
func HasProvider(getenv func(string) string) bool {
	return slices.ContainsFunc([]string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL",
		"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "AZURE_OPENAI_ENDPOINT",
	}, func(name string) bool { return getenv(name) != "" })
}

// endpoint is one model on one server, with the words that errors use for them.
type endpoint struct {
	provider, title, model  string
	url                     *url.URL
	key                     string
	keyVar, urlVar          string
	downRemedy, modelRemedy fault.Remedy
}

var (
	versionInPath = regexp.MustCompile(`/v1(beta)?/*$`)
	azurePath     = regexp.MustCompile(`([^/])(/openai(/.*)?|/*)$`)
)

func resolve(name string, getenv func(string) string) (endpoint, error) {
	env := func(key string) string { return strings.TrimSpace(getenv(key)) }
	provider, model, _ := strings.Cut(strings.TrimSpace(name), "/")
	e := endpoint{provider: provider, model: model}
	var address string
	switch provider {
	case "ollama":
		e.title, e.urlVar, e.keyVar = "Ollama", "OLLAMA_HOST", "OLLAMA_API_KEY"
		e.downRemedy, e.modelRemedy = "start it (ollama serve), or correct OLLAMA_HOST", fault.Advise("run: ollama pull %s", model)
		address = ollamaAddress(env(e.urlVar))
	case "openai":
		e.title, e.urlVar, e.keyVar = "the OpenAI-compatible server", "OPENAI_BASE_URL", "OPENAI_API_KEY"
		address = cmp.Or(env(e.urlVar), "https://"+openAIHost+"/v1")
	case "anthropic":
		e.title, e.urlVar, e.keyVar = "Anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
		address = strings.TrimSuffix(strings.TrimRight(cmp.Or(env(e.urlVar), "https://api.anthropic.com"), "/"), "/v1")
	case "gemini":
		e.title, e.urlVar, e.keyVar = "Gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"
		if env(e.keyVar) == "" && env("GOOGLE_API_KEY") != "" {
			e.keyVar = "GOOGLE_API_KEY"
		}
		address = versionInPath.ReplaceAllString(cmp.Or(env(e.urlVar), "https://"+geminiHost), "")
	case "azure":
		e.title, e.urlVar, e.keyVar = "Azure OpenAI", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"
		// The portal also offers the whole URL of a deployment to copy.
		address = azurePath.ReplaceAllString(env(e.urlVar), "$1") + "/openai/v1"
	default:
		return e, &Error{Kind: Rejected, Cause: fmt.Sprintf("the model %q names no known provider", name), Remedy: nameRemedy}
	}
	if model == "" {
		return e, &Error{Kind: Rejected, Cause: fmt.Sprintf("%q names a provider but no model", name), Remedy: nameRemedy}
	}
	u, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The value is not shown, since it may hold a password.
		return e, &Error{Kind: Rejected, Cause: e.urlVar + " is not an http or https URL", Remedy: "set it to the server's address, starting with http:// or https://"}
	}
	e.url, e.key = u, env(e.keyVar)
	if strings.ContainsFunc(e.key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return e, &Error{Kind: Rejected, Cause: e.keyVar + " holds a space, a line break or a character that no key has", Remedy: "set it again to the key alone"}
	}
	if provider == "ollama" {
		return e, nil
	}
	if u.Hostname() == openAIHost {
		e.title = "OpenAI"
	}
	e.downRemedy = fault.Advise("check the network, and that %s is right if it is set", e.urlVar)
	e.modelRemedy = fault.Advise("check the name after {model} %s/, and %s if it is set", provider, e.urlVar)
	if e.key == "" && (env(e.urlVar) == "" || strings.HasSuffix(u.Hostname(), ".azure.com") || u.Hostname() == openAIHost) {
		return e, &Error{Kind: Rejected, Cause: name + " needs a key, and " + e.keyVar + " is not set", Remedy: fault.Advise("export %s=..., or set %s to a server that needs no key", e.keyVar, e.urlVar)}
	}
	return e, nil
}

// ollamaAddress accepts the short forms that Ollama itself does, such as "host", ":11434" and "0.0.0.0".
func ollamaAddress(value string) string {
	value = strings.Trim(value, `"'`)
	if strings.Contains(value, "://") {
		return value
	}
	hostPort, path, _ := strings.Cut(value, "/")
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		host, port = strings.Trim(hostPort, "[]"), "11434"
	}
	if host == "" || host == "0.0.0.0" || host == "::" {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + "/" + path
}

func (e endpoint) name() string { return e.provider + "/" + e.model }

// String leaves out the URL's user and query, which may hold credentials.
func (e endpoint) String() string {
	return fmt.Sprintf("%s at %s://%s%s", e.title, e.url.Scheme, e.url.Host, e.url.Path)
}

// local reports whether the server is on this machine or its private network.
func (e endpoint) local() bool {
	host := e.url.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() || tailnet.Contains(ip)
	}
	return !strings.Contains(host, ".") || privateDomain.MatchString(host)
}

var (
	tailnet       = netip.MustParsePrefix("100.64.0.0/10")
	privateDomain = regexp.MustCompile(`\.(local|localhost|internal|lan|home\.arpa|svc|ts\.net)$`)
)

// keyLike also catches the half-masked keys that providers echo.
var keyLike = regexp.MustCompile(`\bsk-[\w*.-]{6,}`)

// clean makes a server's words fit to show: one bounded line, with no secret in it.
func (e endpoint) clean(message string) string {
	message = strings.Join(strings.Fields(e.withoutKey(message)), " ")
	if runes := []rune(message); len(runes) > 400 {
		return string(runes[:400]) + "…"
	}
	return message
}

func (e endpoint) withoutKey(message string) string {
	password, _ := e.url.User.Password()
	for _, secret := range []string{e.key, password, e.url.RawQuery} {
		if len(secret) >= 4 { // placeholders such as "x" would otherwise shred the message
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	return keyLike.ReplaceAllString(message, "[redacted]")
}
