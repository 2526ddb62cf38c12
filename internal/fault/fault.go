// Package fault makes errors that name their cause and the way out. The way out is data, so that the terminal can
// show a setting as its flag, and the page as its field.
package fault

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Remedy is the way out of an error. Its format names a setting by its key in braces: "raise {max_tokens}".
// Its arguments are never searched for such names, since they may hold a user's text, but one may be a Remedy.
type Remedy struct {
	format string
	args   []any
}

var setting = regexp.MustCompile(`\{[a-z_]+\}`)

// Settings are the keys that the remedy asks a person to change.
func (r Remedy) Settings() (keys []string) {
	r.Spelled(func(key string) string { keys = append(keys, key); return key })
	return keys
}

// Spelled is the remedy's sentence, with each setting as spell names it.
func (r Remedy) Spelled(spell func(key string) string) string {
	format, args := setting.ReplaceAllStringFunc(r.format, func(name string) string { return spell(name[1 : len(name)-1]) }), slices.Clone(r.args)
	for i, arg := range args {
		if inner, is := arg.(Remedy); is {
			args[i] = inner.Spelled(spell)
		}
	}
	return fmt.Sprintf(format, args...)
}

// String names each setting by its flag.
func (r Remedy) String() string {
	return r.Spelled(func(key string) string { return "--" + strings.ReplaceAll(key, "_", "-") })
}

type remedied struct {
	cause  error
	remedy Remedy
}

// Error is the terminal's form: the cause, and below it the remedy. A history stores that form too.
func (e *remedied) Error() string { return e.cause.Error() + "\n  " + e.remedy.String() }
func (e *remedied) Unwrap() error { return e.cause }

// With gives an error its remedy.
func With(cause error, format string, args ...any) error {
	return &remedied{cause, Remedy{format, args}}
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
	return err.Error(), Remedy{}
}
