package python

import (
	"fmt"
	"regexp"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// wrapperTools are the programs that a test command may put around the runner, each with what provides it.
var wrapperTools = [][2]string{{"tox", "tox>=4,<5"}, {"nox", "nox"}, {"hatch", "hatch>=1.10,<2"}, {"uv", "uv"}, {"poetry", "poetry"}, {"pdm", "pdm"}, {"pipenv", "pipenv"}}

func toolDir(name string) string { return lang.DepsDir + "/tools/" + name }

// installTool returns a command that installs a tool apart from the project, whose versions it must not disturb.
// A tool that makes environments of its own gets a launcher, under which it uses the project's instead.
func installTool(name string) string {
	requirement := name
	for _, tool := range wrapperTools {
		if tool[0] == name {
			requirement = tool[1]
		}
	}
	return installRequirement(name, requirement)
}

func installRequirement(name, requirement string) string {
	dir, program := toolDir(name), lang.ToolsDir+"/"+name
	link := fmt.Sprintf("ln -sf %s/bin/%s %s", dir, name, program)
	if launcher := setupFile(name + "_launcher.py"); launcher != "" {
		// With -I, the tool imports nothing of the workspace, and still passes PYTHONPATH on.
		link = fmt.Sprintf("printf %%s %s >%s && chmod +x %[2]s", shell.Quote("#!"+dir+"/bin/python -I\n"+launcher), program)
	}
	return fmt.Sprintf("{ [ -e %[1]s ] || { python3 -m venv %[2]s && %[2]s/bin/pip install -q %[3]s && %[4]s; }; }", program, dir, shell.Word(requirement), link)
}

// wrapperInstall installs the tools that the test commands call.
func wrapperInstall(called string) (install lang.Install) {
	for _, tool := range wrapperTools {
		name := tool[0]
		if !lang.CallsProgram(called, name) {
			continue
		}
		script := installTool(name)
		if setupFile(name+"_launcher.py") != "" {
			// The project's own copy of the tool is what `uv run tox` and `python -m tox` would find.
			script += fmt.Sprintf("\n[ ! -d %[1]s ] || ln -sf %[2]s/%[3]s %[1]s/bin", venvDir, lang.ToolsDir, name)
			if regexp.MustCompile(`-m\s*` + name + `\b`).MatchString(called) {
				script += fmt.Sprintf("\nfor site in %[1]s/lib/*/site-packages; do [ ! -d $site ] || { mkdir -p $site/%[3]s; : >$site/%[3]s/__init__.py\n"+
					`echo 'import os, sys; os.execv("%[2]s/%[3]s", ["%[3]s"] + sys.argv[1:])' >$site/%[3]s/__main__.py; }; done`, venvDir, lang.ToolsDir, name)
			}
		}
		install.Last = append(install.Last, lang.Step{Summary: "pip install " + name, Script: script})
		if name == "uv" {
			install.Env = append(install.Env, "UV_NO_SYNC=1")
		}
	}
	return install
}
