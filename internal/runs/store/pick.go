package store

import (
	"strings"

	"hydranet/internal/fault"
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
		return found, fault.New("there is no %s %q: %s holds none", kind.One, name, h.Dir).Remedy("start one, or set HYDRA_HOME to the folder that holds it")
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
		err = fault.New("there is no %s %q in %s", kind.One, name, h.Dir).Remedy("`%s` lists them", kind.Lister)
	case 1:
	default:
		err = fault.New("%q fits several %s: %s", name, kind.Many, strings.Join(ids, ", ")).Remedy("type more of the id")
	}
	return found, err
}
