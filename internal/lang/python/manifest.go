package python

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"

	"hydranet/internal/lang"
)

// tomlTable is a part of a TOML file. What is missing, or of another type than expected, reads as empty.
type tomlTable map[string]any

func readTOML(t lang.Tree, name string) tomlTable {
	var table map[string]any
	_ = toml.Unmarshal([]byte(t.Read(name)), &table) // the installer will name the mistake
	return table
}

func (t tomlTable) table(keys ...string) tomlTable {
	for _, key := range keys {
		t, _ = t[key].(map[string]any)
	}
	return t
}

func (t tomlTable) keys() []string { return slices.Sorted(maps.Keys(t)) }

func (t tomlTable) text(key string) string {
	text, _ := t[key].(string)
	return text
}

func (t tomlTable) texts(key string) (texts []string) {
	entries, _ := t[key].([]any)
	for _, entry := range entries {
		if text, ok := entry.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// iniFile is a tox.ini or a setup.cfg.
type iniFile struct{ *ini.File }

// commentLine matches empty lines too.
var commentLine = regexp.MustCompile(`(?m)^[ \t]*([#;].*)?\n`)

func parseINI(text string) iniFile {
	// The library ends a value at an empty line or a comment, where Python's goes on.
	text = commentLine.ReplaceAllString(text, "")
	file, err := ini.LoadSources(ini.LoadOptions{
		AllowPythonMultilineValues: true, SkipUnrecognizableLines: true, IgnoreInlineComment: true, IgnoreContinuation: true,
		PreserveSurroundedQuote: true, ReaderBufferSize: len(text) + 16,
	}, []byte(text))
	if err != nil {
		file = ini.Empty()
	}
	return iniFile{file}
}

// lines returns the lines of a value, without their comments.
func (f iniFile) lines(section, key string) (lines []string) {
	for line := range strings.Lines(f.Section(section).Key(key).Value()) {
		line, _, _ = strings.Cut(line, " #")
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// distributionName returns the name under which a package is installed, or "".
func distributionName(t lang.Tree) string {
	manifest := readTOML(t, "pyproject.toml")
	return lang.FirstGroup(`^([\w.-]+)$`, cmp.Or(manifest.table("project").text("name"), manifest.table("tool", "poetry").text("name"),
		lang.FirstGroup(`(?m)^name\s*=\s*([\w.-]+)`, t.Read("setup.cfg")),
		lang.FirstGroup(`\bname\s*=\s*["']([\w.-]+)`, t.Read("setup.py")+t.Read("pyproject.toml"))))
}

// installable reports whether pip can install a folder.
func installable(t lang.Tree) bool {
	manifest := readTOML(t, "pyproject.toml")
	return t.Has("setup.py") || (manifest["project"] != nil || manifest["build-system"] != nil) &&
		manifest.table("tool", "poetry")["package-mode"] != false && manifest.table("tool", "uv")["package"] != false &&
		// uv leaves an application without a build system uninstalled.
		(manifest["build-system"] != nil || !t.Has("uv.lock"))
}

// literalOrOther matches a string, or something whose strings mean something else: a comment, the arguments of a call
// such as read("list.txt"), or an index.
var literalOrOther = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'|#.*|\w\([^)]*\)?|[\w\])](?:\[[^\]]*\]?)+`)

// stringLiterals returns the texts of the plain strings among the items of a Python list or call.
func stringLiterals(code string) (texts []string) {
	for _, match := range literalOrOther.FindAllStringSubmatch(code, -1) {
		if text := match[1] + match[2]; text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// setupList returns the strings of a list that setup.py or setup.cfg gives for one of setuptools' options.
func setupList(t lang.Tree, option string) []string {
	listed := lang.FirstGroup(`(?is)\b`+option+`["']?\s*[=:]\s*[\[(]((?:"[^"]*"|'[^']*'|[^\])])*)`, t.Read("setup.py"))
	return append(stringLiterals(listed), parseINI(t.Read("setup.cfg")).lines("options", option)...)
}
