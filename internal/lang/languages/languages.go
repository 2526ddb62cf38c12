// Package languages lists the languages that hydra supports. Its tests are the contract that each must keep.
package languages

import (
	"hydranet/internal/lang"
	"hydranet/internal/lang/cpp"
	"hydranet/internal/lang/golang"
	"hydranet/internal/lang/java"
	"hydranet/internal/lang/node"
	"hydranet/internal/lang/python"
	"hydranet/internal/lang/rust"
)

// All has one entry for each language.
var All = []lang.Language{
	python.Language{},
	node.Language{},
	golang.Language{},
	rust.Language{},
	cpp.Language{},
	java.Language{},
}
