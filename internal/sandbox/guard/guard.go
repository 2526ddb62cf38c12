// Package guard turns away commands that are plainly destructive or futile, and tells the model why.
//
// It is a courtesy: it saves a step and explains a mistake. The sandbox is the boundary, so whatever the guard
// cannot read, such as a command held in a variable, is allowed.
package guard

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Decision is the guard's answer.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
}

// Check reads a command as bash would, and runs nothing. Quoted text and here-documents are data, unless they
// are handed to a shell.
func Check(command string) Decision {
	reason := (&reader{dir: workspace}).script(command)
	return Decision{Allowed: reason == "", Reason: reason}
}

const (
	workspace = "/workspace"
	home      = "/tmp/home"
	// unknown stands for a part of a word that only running the command would reveal.
	unknown  = "\x00"
	maxDepth = 16
)

// reader follows one script. Its methods return the reason to block, or "".
type reader struct {
	// dir is the current folder, as far as plain cd commands tell.
	dir   string
	depth int
}

func (r *reader) script(text string) string {
	if r.depth++; r.depth > maxDepth {
		return ""
	}
	defer func() { r.depth-- }()
	// bash runs the statements before a syntax error, so those count.
	var reason string
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err == nil && reason == "" {
			reason = r.walk(statement)
		}
	}
	return reason
}

func (r *reader) walk(root syntax.Node) (reason string) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if reason != "" {
			return false
		}
		switch node := node.(type) {
		case *syntax.Subshell:
			reason = r.subshell(node.Stmts)
			return false
		case *syntax.CmdSubst:
			reason = r.subshell(node.Stmts)
			return false
		case *syntax.FuncDecl:
			if multiplies(node) {
				reason = "this is a fork bomb: the function starts copies of itself without end"
			}
		case *syntax.BinaryCmd:
			reason = r.pipe(node)
		case *syntax.Redirect:
			if strings.Contains(node.Op.String(), ">") {
				reason = r.write(text(node.Word))
			}
		case *syntax.Stmt:
			reason = r.call(arguments(node), input(node))
		}
		return true
	})
	return reason
}

func (r *reader) subshell(statements []*syntax.Stmt) string {
	inner := *r
	return inner.walk(&syntax.Block{Stmts: statements})
}

// pipe reads `echo TEXT | COMMAND`, in which the text may be a script or a list of arguments.
func (r *reader) pipe(node *syntax.BinaryCmd) string {
	from := arguments(node.X)
	if node.Op != syntax.Pipe || len(from) < 2 || (from[0] != "echo" && from[0] != "printf") {
		return ""
	}
	inner := *r
	return inner.call(arguments(node.Y), strings.Join(operands(from[1:]), " "))
}

// multiplies reports whether a function calls itself on both sides of a pipe, or in the background with no
// condition to stop it.
func multiplies(function *syntax.FuncDecl) (found bool) {
	self := func(statement *syntax.Stmt) bool {
		args := arguments(statement)
		return len(args) > 0 && function.Name != nil && args[0] == function.Name.Value
	}
	syntax.Walk(function.Body, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.IfClause, *syntax.CaseClause, *syntax.ForClause:
			return false
		case *syntax.BinaryCmd:
			found = found || (node.Op == syntax.Pipe && self(node.X) && self(node.Y))
		case *syntax.Stmt:
			found = found || (node.Background && self(node))
		}
		return true
	})
	return found
}

// launchers run another command. The value lists those of their options that take a value.
var launchers = map[string][]string{
	"env": {"-u", "-C", "--unset", "--chdir"}, "xargs": {"-I", "-n", "-P", "-d", "-L", "-a", "-s", "-E"},
	"timeout": {"-s", "-k", "--signal", "--kill-after"}, "nice": {"-n"}, "ionice": {"-c", "-n"}, "watch": {"-n"},
	"stdbuf": {"-i", "-o", "-e"}, "exec": {"-a"}, "time": {"-f", "-o"},
	"command": nil, "builtin": nil, "nohup": nil, "setsid": nil, "busybox": nil,
}

var shells = []string{"sh", "bash", "dash", "zsh", "ksh", "ash"}

// call judges one command, looking through whatever merely launches another.
func (r *reader) call(args []string, stdin string) string {
	if len(args) == 0 {
		return ""
	}
	name, args := path.Base(args[0]), args[1:]
	if valued, launches := launchers[name]; launches {
		return r.launched(name, valued, args, stdin)
	}
	switch {
	case name == "cd" || name == "pushd":
		r.dir = r.resolve(append(operands(args), home)[0])
	case name == "eval":
		return r.nested(strings.Join(args, " "))
	case slices.Contains(shells, name):
		at := slices.IndexFunc(args, func(arg string) bool { return hasFlag([]string{arg}, "c") })
		if at >= 0 {
			return r.nested(append(operands(args[at:]), "")[0])
		}
		if len(operands(args)) == 0 {
			return r.nested(stdin)
		}
	default:
		return r.judge(name, args)
	}
	return ""
}

func (r *reader) nested(script string) string {
	inner := *r
	return inner.script(strings.ReplaceAll(script, unknown, "${unknown}"))
}

func (r *reader) launched(name string, valued, args []string, stdin string) string {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || (name == "env" && strings.Contains(args[0], "="))) {
		switch {
		case name == "command" && hasFlag(args[:1], "vV"):
			return ""
		case name == "env" && args[0] == "-S":
			return r.nested(strings.Join(args[1:], " "))
		case slices.Contains(valued, args[0]) && len(args) > 1:
			args = args[1:]
		}
		args = args[1:]
	}
	switch {
	case len(args) == 0:
		return ""
	case name == "timeout":
		args = args[1:]
	case name == "watch":
		return r.nested(strings.Join(args, " "))
	case name == "xargs":
		args, stdin = append(slices.Clone(args), strings.Fields(stdin)...), ""
	}
	return r.call(args, stdin)
}

// resolve makes a path absolute. One that depends on a variable stays unknown.
func (r *reader) resolve(name string) string {
	switch {
	case strings.Contains(name, unknown) || name == "" || name == "-":
		return unknown
	case path.IsAbs(name):
		return path.Clean(name)
	case r.dir == unknown:
		return unknown
	default:
		return path.Join(r.dir, name)
	}
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// hasFlag looks for any of the one-letter options, alone or grouped, or for one of the long ones.
func hasFlag(args []string, letters string, long ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		short := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		return (short && strings.ContainsAny(arg, letters)) || slices.Contains(long, arg)
	})
}
