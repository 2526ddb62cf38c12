package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"github.com/tailscale/hujson"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/text"
)

const fileVersion = "1"

// settingsLimit bounds each file, and all of a run's settings together, which travel in its history.
var settingsLimit = text.Limit{Megabytes: 1, Remedy: "move long commands and values into files of the repository"}

// readFile applies a settings file, if there is one. With warn set, the file is a repository's and untrusted.
func readFile(s *contract.Settings, path string, warn func(string)) error {
	return readWithUpkeep(s, new(Upkeep), path, warn)
}

func readWithUpkeep(s *contract.Settings, upkeep *Upkeep, path string, warn func(string)) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return fault.New("%s is not a regular file", path).Remedy("replace it with a JSON object of settings, or remove it")
	}
	raw, err := settingsLimit.ReadFile(path, "make the file readable, or remove it")
	if err != nil {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	content, err := text.Decode(raw)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if strings.TrimSpace(content) == "" {
		return nil
	}
	parsed, err := parseJSON([]byte(content))
	if err != nil {
		return fault.New("%s is not valid JSON: %w", path, err).Remedy("correct the file there, or remove it")
	}
	object, isObject := parsed.Value.(*hujson.Object)
	if !isObject {
		return fault.New("%s must hold a JSON object", path).Remedy(`write it as {"test": "pytest"}`)
	}
	f := &file{path: path, settings: s, warn: warn, seen: map[string]bool{}, options: byKey(s)}
	for _, o := range upkeepOptions(upkeep) {
		f.options[o.key] = o
	}
	return f.apply("", object)
}

type file struct {
	path     string
	settings *contract.Settings
	warn     func(string)
	seen     map[string]bool
	options  map[string]option
}

func (f *file) apply(prefix string, object *hujson.Object) error {
	for _, member := range object.Members {
		key := prefix + member.Name.Value.(hujson.Literal).String()
		raw := bytes.TrimSpace(member.Value.Pack())
		nested, isObject := member.Value.Value.(*hujson.Object)
		if f.seen[key] {
			return fault.New("%s sets %q twice", f.path, text.Brief(key)).Remedy("keep one of them")
		}
		f.seen[key] = true
		var err error
		switch {
		case key == "$schema":
		case key == "version":
			if strings.Trim(string(raw), `"`) != fileVersion {
				err = fault.New("%s has version %s, and this hydra reads version %s", f.path, text.Brief(string(raw)), fileVersion).Remedy("upgrade hydra")
			}
		case key == "reaper" && isObject:
			err = f.apply("reaper.", nested)
		case key == "reaper":
			err = f.set("reaper.enabled", raw)
		default:
			err = f.set(key, raw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) set(key string, raw []byte) error {
	before := *f.settings
	o, known := f.options[key]
	if !known {
		return fault.New("%s has an unknown setting, %q", f.path, text.Brief(key)).Remedy("%s", suggest(key))
	}
	if f.warn != nil && o.trust == homeOnly {
		f.warn(fmt.Sprintf("%s: ignoring %q, which only the file in HYDRA_HOME or %s may set", f.path, key, o.variable()))
		return nil
	}
	if f.warn != nil && o.trust == userOnly {
		f.warn(fmt.Sprintf("%s: ignoring %q, which a repository may not set; pass --%s to use it", f.path, key, o.flag()))
		return nil
	}
	words, err := asWords(o.value, raw)
	for _, word := range words {
		err = cmp.Or(err, o.value.Set(word))
	}
	if err != nil {
		return fault.New("%s: %q cannot be %s", f.path, key, text.Brief(string(raw))).Remedy("%v", err)
	}
	if f.warn != nil && o.trust == lowerOnly && o.value.(limit).amount() > byKey(&before)[key].value.(limit).amount() {
		*f.settings = before
		f.warn(fmt.Sprintf("%s: ignoring %q, since a repository may not raise a limit; pass --%s to raise it", f.path, key, o.flag()))
	}
	return nil
}

// asWords turns a JSON value into what would be typed after the setting's flag.
func asWords(v pflag.Value, raw []byte) ([]string, error) {
	var word string
	var words []string
	var isList, isText bool
	switch v.(type) {
	case paths, agents, agentCommand:
		isList = true
	case plain:
		isText = true
	}
	switch {
	case string(raw) == "null":
		return nil, nil
	case json.Unmarshal(raw, &word) == nil:
		return []string{word}, nil
	case isList && json.Unmarshal(raw, &words) == nil:
		return words, nil
	case isList:
		return nil, errors.New("use a list of strings")
	case isText:
		return nil, errors.New("use a string in double quotes")
	default:
		return []string{string(raw)}, nil
	}
}

// suggest names the setting that shares the longest start with key, once case and separators are set aside.
func suggest(key string) string {
	plain := strings.NewReplacer("_", "", "-", "", ".", "", " ", "")
	typed := plain.Replace(strings.ToLower(key))
	best, longest := "", 2
	for _, o := range append(options(&contract.Settings{}), upkeepOptions(&Upkeep{})...) {
		name, shared := plain.Replace(o.key), 0
		for shared < min(len(name), len(typed)) && name[shared] == typed[shared] {
			shared++
		}
		if shared > longest {
			best, longest = o.key, shared
		}
	}
	const all = "`hydra fix --help` lists the settings; a key is its flag with underscores"
	if best == "" {
		return all
	}
	return fmt.Sprintf("did you mean %q? %s", best, all)
}
