package java

import (
	_ "embed"
	"path"
	"regexp"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	parser "github.com/smacker/go-tree-sitter/java"

	"hydranet/internal/lang/structure"
)

//go:embed structure.scm
var query string

var reading = structure.Reading{
	Dialects: []*structure.Dialect{{
		Name: "java", Extensions: []string{".java"}, Parser: parser.GetLanguage(), Query: query, Imports: readImports, Errors: structure.TreeErrors,
		Comments: structure.CComments, Text: structure.CharText, Gap: 1, Holders: []string{"class Piece {"},
	}},
	Link:   link,
	Frames: []structure.Frame{{Pattern: regexp.MustCompile(`^\s+at \S+\((\w+\.(?:java|kt)):(\d+)\)`), InnermostFirst: true}},
	Print:  regexp.MustCompile(`^System\.(out|err)\.print\w*\(.*\);(\s*//.*)?$`),
}

// Reading implements lang.Language.
func (Language) Reading() structure.Reading { return reading }

var importedName = regexp.MustCompile(`([\w.]+)\.(\w+|\*)\s*;`)

func readImports(node *sitter.Node, src []byte) []structure.Import {
	match := importedName.FindStringSubmatch(node.Content(src))
	if match == nil {
		return nil
	}
	module := match[1]
	if match[2] != "*" {
		module += "." + match[2]
	}
	return []structure.Import{{Module: module, Names: []structure.Binding{{Name: match[2], Local: match[2]}}}}
}

// sourceRoot matches the folders above a file's package.
var sourceRoot = regexp.MustCompile(`^(.*/)?(src/\w+/java|java|src|tests?)/`)

func dotted(name string) string {
	return strings.ReplaceAll(sourceRoot.ReplaceAllString(name, ""), "/", ".")
}

func link(sources structure.Sources) structure.Modules {
	classes, packages, scopes := map[string]int{}, map[string][]int{}, map[string][]int{}
	for i, f := range sources.All {
		if path.Ext(f.Path) == ".java" {
			name := dotted(path.Dir(f.Path) + "/")
			classes[dotted(strings.TrimSuffix(f.Path, ".java"))], packages[name] = i, append(packages[name], i)
		}
	}
	for _, files := range packages {
		for _, file := range files {
			scopes[path.Dir(sources.All[file].Path)] = files // tests share their package with the code in another folder
		}
	}
	return structure.Modules{Scopes: scopes, Dotted: classes, ImplicitReceiver: true, Resolve: func(_, module string) []int {
		if files := packages[module+"."]; files != nil {
			return files
		}
		// The name may go on to a member or an inner class.
		for ; strings.Contains(module, "."); module = module[:strings.LastIndexByte(module, '.')] {
			if file, found := classes[module]; found {
				return []int{file}
			}
		}
		return nil
	}}
}
