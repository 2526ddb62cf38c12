package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"hydranet/internal/text"
)

const (
	needsNetwork = "the provider would do that with a network, and the sandbox has none"
	unmetered    = "the budget could not be held to"
	// maxDepth is far beyond the nesting of any tool's schema.
	maxDepth = 100
)

// barred holds why a request may not have a field, by the field's plain name.
var barred = map[string]string{
	"mcpservers": needsNetwork, "container": needsNetwork, "websearchoptions": needsNetwork, "searchparameters": needsNetwork,
	"plugins": needsNetwork, "enablesearch": needsNetwork, "datasources": needsNetwork, "extrabody": needsNetwork,
	"previousresponseid": unmetered, "conversation": unmetered, "prompt": unmetered, "background": unmetered,
	"cachedcontent": unmetered, "models": unmetered, "fallbacks": unmetered, "npredict": unmetered,
}

// governed are the fields that the proxy reads or sets. A server may take another spelling for the same field.
var governed = []string{
	"model", "tools", "stream", "n", "store", "max_tokens", "max_completion_tokens", "max_output_tokens", "generationConfig", "service_tier", "speed",
}

// plain is a field's name without the case and the underscores that some servers ignore.
func plain(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// vet refuses a request that would have the provider do more than write one reply to what the request holds.
func vet(protocol Protocol, body string) error {
	if !gjson.Valid(body) || !gjson.Parse(body).IsObject() {
		return errors.New("the request is not a JSON object")
	}
	request := gjson.Parse(body)
	for name, value := range request.ForEach {
		if why := barred[plain(name.Str)]; why != "" && !slices.Contains([]string{"null", "false", "[]", `""`}, value.Raw) {
			return fmt.Errorf("%q is refused: %s", name.Str, why)
		}
		if at := slices.IndexFunc(governed, func(field string) bool { return plain(field) == plain(name.Str) }); at >= 0 && governed[at] != name.Str {
			return fmt.Errorf("%q is refused: spell it %q", text.Brief(name.Str), governed[at])
		}
	}
	if first(request, "n", "generationConfig.candidateCount", "generationConfig.candidate_count").Int() > 1 {
		return errors.New("more than one reply to a request is refused: " + unmetered)
	}
	return vetValue(dialects[protocol], "", request, 0)
}

// data are the fields whose content is a tool's own, and which a provider does not act on.
var data = []string{"inputschema", "parameters", "parametersjsonschema", "args", "response", "schema", "responseschema", "responsejsonschema", "metadata"}

// vetValue looks for tools and for addresses wherever they are, since a conversation can hold both.
func vetValue(d dialect, field string, value gjson.Result, depth int) error {
	switch {
	case depth > maxDepth:
		return errors.New("the request is nested too deeply")
	case value.Type == gjson.String && slices.Contains([]string{"url", "imageurl", "fileurl", "fileuri", "videourl", "fileid"}, field) && !strings.HasPrefix(value.Str, "data:"):
		return errors.New("content that is given by its address is refused: " + needsNetwork)
	case value.Type != gjson.JSON || slices.Contains(data, field):
		return nil
	case field == "tools" && value.IsObject() && !d.ownTool(value):
		return fmt.Errorf("the tool %s is refused: the provider would run it, outside the sandbox", text.Brief(cmp.Or(value.Get("type").Str, value.Get("@keys|@ugly").Raw)))
	}
	seen := map[string]bool{}
	for key, inner := range value.ForEach {
		name := field
		if value.IsObject() {
			// The provider might heed the other of two.
			if name = plain(key.Str); seen[name] {
				return fmt.Errorf("the request has %q twice", text.Brief(key.Str))
			} else if name == "type" && key.Str != name {
				return fmt.Errorf(`%q is refused: spell it "type"`, key.Str)
			}
			seen[name] = true
		}
		if name == "input" && value.Get("type").Str == "tool_use" {
			continue
		}
		if err := vetValue(d, name, inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}
