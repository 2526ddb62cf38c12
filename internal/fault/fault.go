// Package fault makes errors that name their cause and the way out. The way out is data, so that the terminal can
// show a setting as its flag, and the page as its field.
package fault

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Remedy is the way out of an error. It names a setting by its key in braces, as in "raise {max_tokens}", and has
// "{{" for a brace that opens none.
type Remedy string

var setting = regexp.MustCompile(`\{\{|\{[a-z_]+\}`)

// Advise formats a Remedy. Its arguments are never searched for settings, since they may hold a user's text, unless
// one is a Remedy itself.
func Advise(format string, args ...any) Remedy {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = plain{arg}
		if inner, is := arg.(Remedy); is {
			escaped[i] = string(inner)
		}
	}
	return Remedy(fmt.Sprintf(format, escaped...))
}

type plain struct{ arg any }

func (p plain) Format(out fmt.State, verb rune) {
	fmt.Fprint(out, strings.ReplaceAll(fmt.Sprintf(fmt.FormatString(out, verb), p.arg), "{", "{{"))
}

// Settings are the keys that the remedy asks a person to change.
func (r Remedy) Settings() (keys []string) {
	r.Spelled(func(key string) string { keys = append(keys, key); return key })
	return keys
}

// Spelled is the remedy's sentence, with each setting as spell names it.
func (r Remedy) Spelled(spell func(key string) string) string {
	return setting.ReplaceAllStringFunc(string(r), func(name string) string {
		if name == "{{" {
			return "{"
		}
		return spell(name[1 : len(name)-1])
	})
}

// String names each setting by its flag.
func (r Remedy) String() string {
	return r.Spelled(func(key string) string { return "--" + strings.ReplaceAll(key, "_", "-") })
}

type remedied struct {
	cause  error
	remedy Remedy
}

func (e *remedied) Error() string { return Fault{e.cause.Error(), e.remedy}.String() }
func (e *remedied) Unwrap() error { return e.cause }

// With gives an error its remedy.
func With(cause error, format string, args ...any) error {
	return &remedied{cause, Advise(format, args...)}
}

// Cause is an error that has yet to get its remedy.
type Cause struct{ err error }

// New formats a cause, as fmt.Errorf does.
func New(format string, args ...any) Cause { return Cause{fmt.Errorf(format, args...)} }

// Remedy completes the error.
func (c Cause) Remedy(format string, args ...any) error { return With(c.err, format, args...) }

// Split returns an error's text without its last remedy, and that remedy. The zero Remedy says nothing.
func Split(err error) (cause string, remedy Remedy) {
	if found, has := errors.AsType[*remedied](err); has {
		if cause, last := strings.CutSuffix(err.Error(), "\n  "+found.remedy.String()); last {
			return cause, found.remedy
		}
	}
	return err.Error(), ""
}

// Fault is an error as a history stores it.
type Fault struct {
	Cause  string `json:"cause"`
	Remedy Remedy `json:"remedy,omitempty"`
}

// String is the terminal's form: the cause, and below it the remedy.
func (p Fault) String() string {
	if p.Remedy == "" {
		return p.Cause
	}
	return p.Cause + "\n  " + p.Remedy.String()
}

// Err makes an error of it again.
func (p Fault) Err() error { return &remedied{errors.New(p.Cause), p.Remedy} }

// Describe is Split, for storing.
func Describe(err error) Fault {
	cause, remedy := Split(err)
	return Fault{cause, remedy}
}
