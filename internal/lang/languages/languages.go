// Package languages lists the languages that hydra supports. Its tests are the contract that each must keep.
package languages

import (
	"hydranet/internal/lang"
	"hydranet/internal/lang/golang"
	"hydranet/internal/lang/node"
	"hydranet/internal/lang/python"
)

// All has one entry for each language.
var All = []lang.Language{
	python.Language{},
	node.Language{},
	golang.Language{},
}
