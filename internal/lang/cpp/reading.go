package cpp

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	cparser "github.com/smacker/go-tree-sitter/c"
	cppparser "github.com/smacker/go-tree-sitter/cpp"

	"hydranet/internal/lang/structure"
)

var (
	//go:embed c.scm
	cQuery string
	//go:embed cpp.scm
	cppQuery string
)

var reading = structure.Reading{
	Dialects: []*structure.Dialect{
		dialect("c", []string{".c"}, cparser.GetLanguage(), cQuery),
		dialect("cpp", cppExtensions, cppparser.GetLanguage(), cQuery+cppQuery),
	},
	Link: link,
	Frames: []structure.Frame{{
		Pattern: regexp.MustCompile(`^(?:\s*#\d+ .* |\S+: )?([^\s:]+\.(?:c|cc|cpp|cxx|h|hh|hpp)):(\d+)(?::|\s*$)`), InnermostFirst: true,
	}},
	Print: regexp.MustCompile(`^(f?printf|puts)\(.*\);(\s*//.*)?$|^(std::)?c(out|err) <<.*;$|^#include <(stdio\.h|cstdio|iostream)>$`),
}

func dialect(name string, extensions []string, parser *sitter.Language, query string) *structure.Dialect {
	return &structure.Dialect{
		Name: name, Extensions: extensions, Parser: parser, Query: query, Imports: readInclude, Errors: structure.TreeErrors,
		Comments: structure.CComments, Text: structure.CharText, Gap: 1,
	}
}

// Reading implements lang.Language.
func (Language) Reading() structure.Reading { return reading }

func readInclude(node *sitter.Node, src []byte) []structure.Import {
	return []structure.Import{{Module: strings.Trim(structure.FieldText(node, "path", src), `"<>`), Names: []structure.Binding{{Name: "*", Local: "*"}}}}
}

// link takes a header for the files of its name too, since those hold what it declares.
func link(sources structure.Sources) structure.Modules {
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	byStem := map[string][]int{}
	for i, f := range sources.All {
		if slices.Contains(toolchainTraits.Sources, path.Ext(f.Path)) {
			byStem[stem(f.Path)] = append(byStem[stem(f.Path)], i)
		}
	}
	return structure.Modules{ImplicitReceiver: true, Resolve: func(folder, module string) []int {
		namesakes := byStem[stem(module)]
		headers := sources.First(path.Join(folder, module), "")
		if headers == nil {
			headers = slices.DeleteFunc(slices.Clone(namesakes), func(i int) bool { return !strings.HasSuffix("/"+sources.All[i].Path, "/"+module) })
		}
		if len(headers) == 0 {
			return nil
		}
		return append(slices.DeleteFunc(slices.Clone(namesakes), func(i int) bool {
			return !sources.All[i].Product || !strings.HasPrefix(path.Ext(sources.All[i].Path), ".c")
		}), headers...)
	}}
}
