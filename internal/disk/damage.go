package disk

import (
	"errors"

	"hydranet/internal/fault"
)

// Damage is a stored file that is missing, or no longer holds what was written. It suspends a run, and never ends one.
type Damage struct {
	Path   string
	Cause  error
	Remedy string
}

func (d *Damage) Error() string { return d.Unwrap().Error() }
func (d *Damage) Unwrap() error {
	return fault.New("%s is damaged: %w", d.Path, d.Cause).Remedy("%s", d.Remedy)
}

// ErrDamaged matches every Damage, also one that another machine reports.
var ErrDamaged = errors.New("a stored file is damaged")

// Is makes a Damage match ErrDamaged.
func (*Damage) Is(target error) bool { return target == ErrDamaged }
