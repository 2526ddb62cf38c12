package disk

import (
	"errors"
	"fmt"
)

// Damage is a stored file that is missing, or no longer holds what was written. It suspends a run, and never ends one.
type Damage struct {
	Path   string
	Cause  error
	Remedy string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged: %v\n  %s", d.Path, d.Cause, d.Remedy)
}

func (d *Damage) Unwrap() error { return d.Cause }

// ErrDamaged matches every Damage, also one that another machine reports.
var ErrDamaged = errors.New("a stored file is damaged")

// Is makes a Damage match ErrDamaged.
func (*Damage) Is(target error) bool { return target == ErrDamaged }
