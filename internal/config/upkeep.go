package config

import (
	"path/filepath"
	"time"
)

// Upkeep are the settings of a home itself. Unlike a run's, they are read anew each time.
type Upkeep struct {
	CacheLimit int64
	// KeepRuns is zero if closed runs stay until `hydra gc` is told to remove them.
	KeepRuns time.Duration
}

func upkeepOptions(u *Upkeep) []option {
	return []option{
		{key: "cache_limit", trust: homeOnly, value: size{&u.CacheLimit}},
		{key: "keep_runs", trust: homeOnly, value: duration{&u.KeepRuns}},
	}
}

// LoadUpkeep reads them from the environment, and else from the home's file.
func LoadUpkeep(home string, getenv func(string) string) (Upkeep, error) {
	u := Upkeep{CacheLimit: 20 << 30}
	err := readWithUpkeep(new(Defaults()), &u, filepath.Join(home, FileName), nil)
	if err == nil {
		err = readVariables(upkeepOptions(&u), getenv)
	}
	return u, err
}
