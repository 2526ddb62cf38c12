// Package apps runs a project's app in a sandbox with a desktop, judges its health, and lets a browser reach it.
package apps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/lang/node"
	"hydranet/internal/lang/python"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/text"
	"hydranet/internal/text/shell"
)

// The kinds of app.
const (
	Electron = "electron"
	Vite     = "vite"
	Node     = "node"
	Python   = "python"
	Other    = "other"
)

// Plan is how to run one app.
type Plan struct {
	Kind         string
	Build, Start string
	// Port is what the app is told in $PORT. Unless the user fixed it, the app may choose another.
	Port int
	// Hot means that the app notices changed files by itself.
	Hot bool
}

// Detect reads a project's manifests, and puts the user's choices over what they say. It runs nothing.
func Detect(fsys fs.FS, choice contract.App) (Plan, error) {
	if _, err := regexp.Compile(choice.IgnoreLog); err != nil {
		return Plan{}, fault.New("the pattern of log lines to ignore cannot be read: %w", err).Remedy("write it as a regular expression of Go's")
	}
	if choice.Health != "" && !regexp.MustCompile(`^/\S*$`).MatchString(choice.Health) {
		return Plan{}, fault.New("the health path %q is no path", choice.Health).Remedy("begin it with a slash, as in /healthz")
	}
	plan, err := detectIn(fsys, choice)
	if choice.Start != "" {
		plan.Start, plan.Hot = choice.Start, plan.Hot && (servesVite(choice.Start) || runsDev.MatchString(choice.Start))
	}
	if err == nil && plan.Start == "" {
		err = fault.New("no Electron, Vite, Node or Python app was found in %s", cmp.Or(choice.Dir, "the repository")).
			Remedy("name the app's own folder with {repo}, or give the command that starts it with {app_start}")
	}
	plan.Kind, plan.Port = cmp.Or(plan.Kind, Other), cmp.Or(choice.Port, plan.Port, 8000)
	return plan, err
}

// detectIn looks only in the folder that the user named: in a monorepo, an app elsewhere is not the one that was meant.
func detectIn(root fs.FS, choice contract.App) (plan Plan, err error) {
	dir := cmp.Or(choice.Dir, ".")
	fsys, err := fs.Sub(root, dir)
	if err != nil {
		return plan, err
	}
	switch environment.Projects(fsys, "")[0].Language {
	case node.Language{}.Name():
		plan, err = detectNode(fsys, choice)
	case python.Language{}.Name():
		plan = detectPython(fsys)
	}
	if procfile := regexp.MustCompile(`(?m)^web:\s*(\S.*)`).FindStringSubmatch(read(fsys, "Procfile")); procfile != nil && plan.Start == "" {
		plan.Start = procfile[1]
	}
	return plan.in(dir), err
}

// in makes the plan's commands run in a folder.
func (p Plan) in(dir string) Plan {
	for _, command := range []*string{&p.Start, &p.Build} {
		if dir != "." && *command != "" {
			*command = "cd " + shell.Quote(dir) + " && " + *command
		}
	}
	return p
}

func read(fsys fs.FS, name string) string {
	raw, _ := fs.ReadFile(fsys, name)
	content, _ := text.Decode(raw)
	return content
}

func exists(fsys fs.FS, pattern string) bool {
	found, _ := fs.Glob(fsys, pattern)
	return len(found) > 0
}

var (
	viteCall = regexp.MustCompile(`(^|[\s/])vite(\s+(\w+)|\s|$)`)
	runsDev  = regexp.MustCompile(`\b(npm run|pnpm( run)?|yarn( run)?) dev\b`)
)

func servesVite(command string) bool {
	call := viteCall.FindStringSubmatch(command)
	return call != nil && call[3] != "build" && call[3] != "preview"
}

// detectNode takes the root's app or, if it has none, the first of a package below it.
func detectNode(fsys fs.FS, choice contract.App) (Plan, error) {
	manifests := []string{"package.json"}
	for _, pattern := range []string{"*/package.json", "apps/*/package.json", "packages/*/package.json"} {
		found, _ := fs.Glob(fsys, pattern)
		manifests = append(manifests, found...)
	}
	for _, name := range manifests {
		dir := path.Dir(name)
		inside, _ := fs.Sub(fsys, dir) // the name came from the tree
		plan, err := nodePackage(inside, choice, dir == ".")
		if err != nil && dir == "." {
			return plan, fault.New("%s is not valid: %w", name, err).Remedy("correct it")
		}
		if plan.Start != "" {
			return plan.in(dir), nil
		}
	}
	return Plan{Kind: Node, Port: 3000}, nil
}

func nodePackage(fsys fs.FS, choice contract.App, isRoot bool) (Plan, error) {
	var manifest struct {
		Main                                   any
		Scripts, Dependencies, DevDependencies map[string]string
	}
	if err := json.Unmarshal([]byte(cmp.Or(read(fsys, "package.json"), "{}")), &manifest); err != nil {
		return Plan{}, err
	}
	uses := func(name string) bool { return manifest.Dependencies[name]+manifest.DevDependencies[name] != "" }
	script := func(names ...string) string {
		if at := slices.IndexFunc(names, func(name string) bool { return manifest.Scripts[name] != "" }); at >= 0 {
			return "npm run " + names[at]
		}
		return ""
	}
	if uses("electron") {
		plan := Plan{Kind: Electron, Build: script("build"), Start: cmp.Or(script("start", "dev"), "electron .")}
		// Packaging downloads more, which a sandbox cannot.
		if regexp.MustCompile(`electron-(builder|packager|forge)`).MatchString(manifest.Scripts["build"]) {
			plan.Build = ""
		}
		return plan, nil
	}
	vite := Plan{Kind: Vite, Build: script("build"), Port: 5173, Hot: true}
	for _, name := range []string{"dev", "start", "serve"} {
		if text := manifest.Scripts[name]; servesVite(text) {
			if vite.Start = script(name); choice.Port != 0 && !strings.ContainsAny(text, `&|;"`) && !strings.Contains(text, "--port") {
				vite.Start += ` -- --port "$PORT" --strictPort`
			}
			return vite, nil
		}
	}
	if uses("vite") && exists(fsys, "index.html") && script("start", "dev") == "" {
		vite.Start = `npx vite --port "$PORT" --strictPort`
		return vite, nil
	}
	plan := Plan{Kind: Node, Build: script("build"), Start: script("start", "dev", "serve"), Port: 3000}
	main, _ := manifest.Main.(string)
	for _, name := range []string{"server.js", "server.mjs", "app.js", path.Clean(main), "index.js", "index.mjs", "src/server.js", "src/index.js"} {
		if isRoot && plan.Start == "" && read(fsys, name) != "" {
			plan.Start = "node " + shell.Quote(name)
		}
	}
	return plan, nil
}

var (
	asgiApp   = regexp.MustCompile(`(?m)^(\w+)\s*(:[^=]+)?=\s*(\w+\.)?(FastAPI|Starlette|Litestar|Quart)\(`)
	flaskApp  = regexp.MustCompile(`\bFlask\(`)
	streamlit = regexp.MustCompile(`(?m)^import streamlit\b`)
)

func detectPython(fsys fs.FS) Plan {
	plan := Plan{Kind: Python, Port: 8000}
	if exists(fsys, "manage.py") {
		plan.Start = `python3 manage.py runserver --noreload "$PORT"`
		return plan
	}
	var script string
	for _, dir := range []string{"", "*/", "src/*/"} {
		for _, base := range []string{"app.py", "server.py", "main.py", "streamlit_app.py", "__init__.py"} {
			names, _ := fs.Glob(fsys, dir+base)
			for _, name := range slices.DeleteFunc(names, regexp.MustCompile(`^(\.|tests?/|examples?/|docs/)`).MatchString) {
				module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, "src/"), ".py"), "/__init__")
				module = strings.ReplaceAll(module, "/", ".")
				switch source := read(fsys, name); {
				case asgiApp.MatchString(source):
					plan.Start = fmt.Sprintf(`python3 -m uvicorn %s --port "$PORT"`, shell.Quote(module+":"+asgiApp.FindStringSubmatch(source)[1]))
				case flaskApp.MatchString(source):
					plan.Start = fmt.Sprintf(`python3 -m flask --app %s run --port "$PORT"`, shell.Quote(module))
				case streamlit.MatchString(source):
					plan.Start = fmt.Sprintf(`python3 -m streamlit run %s --server.headless true --server.port "$PORT"`, shell.Quote(name))
				case base != "__init__.py" && (dir == "" || path.Dir(name) == "src"):
					script = cmp.Or(script, "python3 "+name)
				}
				if plan.Start != "" {
					return plan
				}
			}
		}
	}
	plan.Start = script
	return plan
}

var manifestName = regexp.MustCompile(`(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|(uv|poetry|Pipfile)\.lock)$`)

// NamesDependencies reports whether a change to a file may call for another install.
func NamesDependencies(name string) bool { return manifestName.MatchString(name) }
