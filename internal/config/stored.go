package config

import (
	"encoding/json"

	"hydranet/internal/fault"
)

// MarshalJSON keeps flags for a batch or a schedule, as pairs of a key and a text.
func (f *Flags) MarshalJSON() ([]byte, error) { return json.Marshal(f.given) }

// UnmarshalJSON refuses a key that this release does not know.
func (f *Flags) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &f.given); err != nil {
		return err
	}
	table := byKey(new(Defaults()))
	for _, given := range f.given {
		if _, known := table[given[0]]; !known {
			return fault.New("there is no setting %q", given[0]).Remedy("upgrade hydra")
		}
	}
	return nil
}
