package environment

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Files that a slice takes from the folders above it: those of any project, and those of each language that it holds.
var (
	anyManifest = regexp.MustCompile(`^(\.git(ignore|attributes)|\.tool-versions|hydra\.config\.json|(GNU)?[Mm]akefile|(README|LICEN[CS]E|VERSION).*)$`)
	manifestsOf = map[Language]*regexp.Regexp{
		Python: regexp.MustCompile(`^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry)\.lock|(tox|\.?pytest)\.(ini|toml)|(conftest|manage|__init__)\.py|` +
			`MANIFEST\.in|\.python-version|.*(requirements|constraints).*)$`),
		Node: regexp.MustCompile(`^(package(-lock)?\.json|npm-shrinkwrap\.json|\.?pnpm.*|yarn\.lock|\.yarn.*|\.(npm|nvm|babel|swc)rc.*|\.node-version|` +
			`[jt]sconfig.*\.json|(lerna|nx|turbo)\.json|patches|(jest|vitest|vite|babel)\..*)$`),
		Go: regexp.MustCompile(`^(go\.work(\.sum)?|vendor)$`),
	}
	languageOf = map[string]Language{".py": Python, ".go": Go, ".js": Node, ".jsx": Node, ".mjs": Node, ".cjs": Node, ".ts": Node, ".tsx": Node}
)

// Slice returns the files and folders that a run limited to some folders needs: those folders, the packages of the
// same repository that they depend on, and the manifests above all of them. It runs nothing.
func Slice(fsys fs.FS, folders []string) []string {
	s := slicer{tree: scan(fsys), kept: map[string]bool{}, followed: map[string]bool{}}
	s.pythonRoots, s.nodePackages, s.goModules = s.tree.pythonRoots(), map[string]string{}, map[string]string{}
	for _, name := range s.files {
		switch dir := path.Dir(name); path.Base(name) {
		case "package.json":
			if known := s.packageJSON(dir).Name; s.nodePackages[known] == "" || !notPackages.MatchString(dir) {
				s.nodePackages[known] = dir
			}
		case "go.mod":
			s.goModules[submatch(`(?m)^module\s+"?([^\s"]+)`, s.read(name))] = dir
		}
	}
	for _, folder := range folders {
		s.keep(folder)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.kept)), func(name string) bool { return s.covers(path.Dir(name)) })
}

type slicer struct {
	tree
	kept map[string]bool
	// followed holds what has been looked up already, so that each import and each folder's manifests cost one look.
	followed    map[string]bool
	pythonRoots []string
	// nodePackages and goModules lead from a name to its folder.
	nodePackages, goModules map[string]string
}

func (s slicer) covers(name string) bool {
	return name != "." && (s.kept[name] || s.covers(path.Dir(name)))
}

func (s slicer) first(question ...string) bool {
	key := strings.Join(question, "\x00")
	asked := s.followed[key]
	s.followed[key] = true
	return !asked
}

// keep adds a file or a folder, if it exists, and then whatever its files need.
func (s slicer) keep(name string) {
	if _, err := fs.Lstat(s.fsys, name); err != nil || name == "." || s.covers(name) {
		return
	}
	s.kept[name] = true
	_ = fs.WalkDir(s.fsys, name, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (isThirdParty(entry.Name()) || entry.Name() == "vendor"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			s.follow(file)
		}
		return nil
	})
}

// keepIn adds those entries of a folder whose names match.
func (s slicer) keepIn(dir string, matches func(string) bool) {
	entries, _ := fs.ReadDir(s.fsys, dir)
	for _, entry := range entries {
		if matches(entry.Name()) {
			s.keep(path.Join(dir, entry.Name()))
		}
	}
}

func (s slicer) follow(file string) {
	language := languageOf[path.Ext(file)]
	for dir := file; dir != "."; {
		if dir = path.Dir(dir); !s.covers(dir) && s.first("above", dir, string(language)) {
			s.keepIn(dir, func(name string) bool {
				return anyManifest.MatchString(name) || language != "" && manifestsOf[language].MatchString(name)
			})
		}
	}
	switch base := path.Base(file); {
	case language == Python:
		s.followPython(file)
	case language == Node:
		s.followScript(file)
	case language == Go:
		s.followGo(file)
	case base == "package.json":
		for _, name := range s.packageJSON(path.Dir(file)).needs() {
			s.keep(s.nodePackages[name])
		}
	case base == "pyproject.toml":
		s.followRequirements(file)
	case base == "go.mod" || base == "go.work":
		// Go reads the go.mod of each module that is used or replaced, whether or not anything imports it.
		for _, match := range localModule.FindAllStringSubmatch(s.read(file), -1) {
			s.keepModule(path.Join(path.Dir(file), match[1]))
		}
	}
}

var (
	pythonImport = regexp.MustCompile(`(?m)^\s*(?:from|import)\s+(\w+)`)
	scriptImport = regexp.MustCompile(`(?:\bfrom|\brequire\(|\bimport\(?)\s*['"](\.\.?/[^'"]*)`)
	goImport     = regexp.MustCompile(`(?m)^(?:import)?\s+(?:[\w.]+\s+)?"([^"]+)"`)
	localModule  = regexp.MustCompile(`(?m)(?:^|\s)(\.\.?(?:/\S*)?)\s*$`)
	projectName  = regexp.MustCompile(`(?m)\bname\s*=\s*["']([\w.-]+)`)
)

func (s slicer) followPython(file string) {
	// Importing any part of a package runs the __init__.py of all the packages around it.
	top := path.Dir(file)
	for top != "." && s.has(path.Join(path.Dir(top), "__init__.py")) {
		top = path.Dir(top)
	}
	if s.has(path.Join(top, "__init__.py")) {
		s.keep(top)
	}
	for _, match := range pythonImport.FindAllStringSubmatch(s.read(file), -1) {
		if !s.first("import", match[1]) {
			continue
		}
		for _, root := range s.pythonRoots {
			if module := path.Join(root, match[1]); s.holdsPython(module) {
				s.keep(module)
			} else {
				s.keep(module + ".py")
			}
		}
	}
}

// followRequirements keeps the packages of this repository that a package requires, which pip would otherwise
// look for in a registry.
func (s slicer) followRequirements(file string) {
	if path.Dir(file) == "." && s.has("uv.lock") {
		return // a workspace's root names all its members
	}
	spelling := strings.NewReplacer("_", "-", ".", "-")
	text := spelling.Replace(strings.ToLower(s.read(file)))
	for _, dir := range s.dirsWith("pyproject.toml", "setup.py") {
		name := projectName.FindStringSubmatch(s.read(path.Join(dir, "pyproject.toml")) + s.read(path.Join(dir, "setup.py")))
		if name != nil && dir != path.Dir(file) && submatch(`(?m)((?:^|["'])`+spelling.Replace(strings.ToLower(name[1]))+`[^\w/-])`, text) != "" {
			s.keep(dir)
		}
	}
}

func (s slicer) followScript(file string) {
	for _, match := range scriptImport.FindAllStringSubmatch(s.read(file), -1) {
		target := path.Join(path.Dir(file), match[1])
		// An import may leave the extension out, or name the compiled file in place of its source.
		stem := strings.TrimSuffix(path.Base(target), path.Ext(target))
		if !s.covers(target) && s.first("script", target) {
			s.keepIn(path.Dir(target), func(name string) bool { return name == stem || strings.HasPrefix(name, stem+".") })
		}
	}
}

func (s slicer) followGo(file string) {
	for dir := file; dir != "."; {
		if dir = path.Dir(dir); s.has(path.Join(dir, "go.mod")) {
			s.keepModule(dir)
			break
		}
	}
	for _, match := range goImport.FindAllStringSubmatch(s.read(file), -1) {
		if !s.first("go", match[1]) {
			continue
		}
		for module, dir := range s.goModules {
			if inside, ok := strings.CutPrefix(match[1]+"/", module+"/"); ok && path.Join(dir, inside) == "." {
				s.keepIn(".", func(name string) bool { return path.Ext(name) == ".go" || name == "testdata" })
			} else if ok {
				s.keep(path.Join(dir, inside))
			}
		}
	}
}

func (s slicer) keepModule(dir string) {
	s.keep(path.Join(dir, "go.mod"))
	s.keep(path.Join(dir, "go.sum"))
}
