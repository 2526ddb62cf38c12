package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/secret"
	"hydranet/internal/text"
)

// Flags remembers the settings given on a command line, so that they can be applied last.
type Flags struct{ given [][2]string }

// recorder checks a flag's text at once and keeps it for later.
type recorder struct {
	pflag.Value
	key   string
	flags *Flags
}

func (r recorder) Set(s string) error {
	r.flags.given = append(r.flags.given, [2]string{r.key, s})
	return r.Value.Set(s)
}

// Bind adds a flag for each of the keys, or for every setting if none is named.
func Bind(set *pflag.FlagSet, keys ...string) *Flags {
	flags := &Flags{}
	for _, o := range options(new(Defaults())) {
		if len(keys) > 0 && !slices.Contains(keys, o.key) {
			continue
		}
		flag := set.VarPF(recorder{o.value, o.key, flags}, o.flag(), "", o.usage)
		if _, isToggle := o.value.(toggle); isToggle {
			flag.NoOptDefVal = "true"
		}
	}
	return flags
}

// Given takes settings by their keys, with values as a command line would have them.
func Given(values map[string]string) (*Flags, error) {
	flags, table := &Flags{}, byKey(new(Defaults()))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		o, known := table[key]
		if !known {
			return nil, fault.New("there is no setting %q", text.Brief(key)).Remedy("use a key of %s, such as test, model or max_steps", FileName)
		}
		if err := (recorder{o.value, key, flags}).Set(values[key]); err != nil {
			return nil, fault.New("%s cannot be %q", key, text.Brief(values[key])).Remedy("%v", err)
		}
	}
	return flags, nil
}

// Under returns these settings with others over them. f may be nil.
func (f *Flags) Under(others *Flags) *Flags {
	if f == nil {
		return others
	}
	return &Flags{slices.Concat(f.given, others.given)}
}

// Has reports whether the setting with that key was given.
func (f *Flags) Has(key string) bool {
	return slices.ContainsFunc(f.given, func(given [2]string) bool { return given[0] == key })
}

// Apply puts the command line's settings over s.
func (f *Flags) Apply(s *contract.Settings) error {
	table := byKey(s)
	for _, given := range f.given {
		o := table[given[0]]
		if err := o.value.Set(given[1]); err != nil {
			return fault.New("--%s cannot be %q", o.flag(), text.Brief(given[1])).Remedy("%v", err)
		}
	}
	return checkSize(s)
}

func checkSize(s *contract.Settings) error {
	stored, _ := json.Marshal(s) // it holds only strings, numbers and lists of them
	return settingsLimit.Check("the text of all settings", int64(len(stored)))
}

// Sources are the places that settings come from. Repo and Flags may be empty.
type Sources struct {
	Home, Repo string
	// Package is the folder of Repo that the user named. Its file comes after the root's, and commands run
	// there, except those of the root's file.
	Package string
	Getenv  func(string) string
	Flags   *Flags
	// Warn hears of what a repository's file asked for and may not have.
	Warn func(string)
}

// Load reads and checks the settings.
func Load(from Sources) (contract.Settings, error) {
	s := Defaults()
	s.App.Dir = from.Package
	if err := inPackage(&s, from.Package, func() error { return readFile(&s, filepath.Join(from.Home, FileName), nil) }); err != nil {
		return s, err
	}
	if from.Repo != "" {
		if err := readFile(&s, filepath.Join(from.Repo, FileName), from.Warn); err != nil {
			return s, err
		}
	}
	if err := inPackage(&s, from.Package, func() error { return from.applyNearest(&s) }); err != nil {
		return s, err
	}
	if r := s.Reaper; r.Enabled && r.Threshold == 0 {
		return s, fault.New("the Reaper's threshold is 0, which would end every attempt").Remedy("use a number above 0; the default is 0.75")
	}
	if err := readVariables(upkeepOptions(&Upkeep{}), from.Getenv); err != nil {
		return s, err // it is read in the background, where nobody would hear of a mistake
	}
	return s, checkNoSecret(&s, from.Getenv)
}

// checkNoSecret refuses a command that spells a secret out, since settings are stored with the run.
func checkNoSecret(s *contract.Settings, getenv func(string) string) error {
	commands := []byte(fmt.Sprint(s.Test, s.Suite, s.Build, s.Setup, s.Env, s.App.Start, s.Formatter, s.Linter))
	for _, agent := range s.Agents {
		commands = append(commands, agent.Command...)
	}
	for _, name := range s.Secrets {
		if holds := secret.Detector(getenv, name); holds != nil && holds(commands) {
			return fault.New("a command or a variable holds the value of the secret %s, and would be stored with the run", name).Remedy("write $%s in its place, within single quotes", name)
		}
	}
	return nil
}

// applyNearest applies what overrides the repository's file: the package's, the environment and the flags.
func (from Sources) applyNearest(s *contract.Settings) error {
	if from.Package != "" {
		if err := readFile(s, filepath.Join(from.Repo, from.Package, FileName), from.Warn); err != nil {
			return err
		}
	}
	if err := readVariables(options(s), from.Getenv); err != nil {
		return err
	}
	if from.Flags == nil {
		return checkSize(s)
	}
	return from.Flags.Apply(s)
}

func readVariables(options []option, getenv func(string) string) error {
	for _, o := range options {
		if given := getenv(o.variable()); given != "" {
			if err := o.value.Set(given); err != nil {
				return fault.New("%s cannot be %q", o.variable(), text.Brief(given)).Remedy("%v", err)
			}
		}
	}
	return nil
}

// byKey returns the options that write to s.
func byKey(s *contract.Settings) map[string]option {
	table := map[string]option{}
	for _, o := range options(s) {
		table[o.key] = o
	}
	return table
}
