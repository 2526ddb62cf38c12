package store

import (
	"fmt"
	"strings"
)

// Kind is something that people name by its id.
type Kind struct {
	One, Many string
	// Lister is the command that shows the ids.
	Lister string
}

// Pick returns the one that a unique prefix, or "last", names. all is oldest first.
func Pick[T any](h *Home, kind Kind, all []T, id func(T) string, name string) (found T, err error) {
	if len(all) == 0 {
		return found, fmt.Errorf("there is no %s %q: %s holds none\n  start one, or set HYDRA_HOME to the folder that holds it", kind.One, name, h.Dir)
	}
	if name == "last" {
		return all[len(all)-1], nil
	}
	var ids []string
	for _, each := range all {
		if name != "" && strings.HasPrefix(id(each), name) {
			found, ids = each, append(ids, id(each))
		}
	}
	switch len(ids) {
	case 0:
		err = fmt.Errorf("there is no %s %q in %s\n  `%s` lists them", kind.One, name, h.Dir, kind.Lister)
	case 1:
	default:
		err = fmt.Errorf("%q fits several %s: %s\n  type more of the id", name, kind.Many, strings.Join(ids, ", "))
	}
	return found, err
}
