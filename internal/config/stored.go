package config

import (
	"encoding/json"
	"fmt"
)

// MarshalJSON keeps flags for a batch or a schedule, as pairs of a key and a text.
func (f *Flags) MarshalJSON() ([]byte, error) { return json.Marshal(f.given) }

// UnmarshalJSON refuses a key that this release does not know.
func (f *Flags) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &f.given); err != nil {
		return err
	}
	scratch := Defaults()
	for _, given := range f.given {
		if _, known := find(options(&scratch), given[0]); !known {
			return fmt.Errorf("there is no setting %q\n  upgrade hydra", given[0])
		}
	}
	return nil
}
