package runs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/demo"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/environment"
)

// Findings are the lines of `hydra doctor`.
type Findings []environment.Finding

// OK reports whether nothing is missing.
func (f Findings) OK() bool {
	return !slices.ContainsFunc(f, func(each environment.Finding) bool { return !each.OK })
}

func (f *Findings) add(name, detail string, err error) bool {
	*f = append(*f, environment.NewFinding(name, detail, err))
	return err == nil
}

// Diagnose checks what a run needs, also where the home cannot be opened. Repo may be empty.
func Diagnose(ctx context.Context, getenv func(string) string, repo string, flags *config.Flags, warn func(string)) (found Findings) {
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		err = fault.New("git does not run: %w", err).Remedy("install it (apt install git)")
	}
	found.add("git", strings.TrimSpace(string(version)), err)
	var origin workspace.Origin
	if repo != "" {
		if origin, err = workspace.Inspect(ctx, repo); err == nil {
			err = origin.CanDeliver(ctx)
		}
		found.add("repository", origin.Root, err)
	}
	dir, unplaced := store.Locate(getenv)
	settings, err := config.Load(config.Sources{Home: dir, Repo: origin.Root, Package: origin.Package, Getenv: getenv, Flags: flags, Warn: warn})
	if found.add("settings", "valid", cmp.Or(unplaced, err)); err != nil {
		return found // the settings say which sandbox and which model to check
	}
	if origin.Root != "" {
		found.add("projects", describeProjects(environment.Projects(os.DirFS(origin.Root), origin.Package), settings), nil)
	}
	service, err := Open(getenv, Loop{})
	if err != nil {
		found = append(found, environment.Diagnose(ctx, settings.Sandbox)...)
		found.add("disk", "", err)
		return found
	}
	defer service.Close()
	found.addWorkplace(ctx, service.Home, settings)
	if named := flags.Has("model"); named || !mesh.Serving(service.Home) {
		found.addModel(ctx, settings, named, getenv)
	}
	free, _ := disk.Free(dir)
	found.add("disk", fmt.Sprintf("%s free in %s", units.BytesSize(float64(free)), service.Home.Dir), disk.Require(dir, MinFreeToStart))
	if url := service.Home.Bucket(); url != "" {
		found.add("store", url, service.Home.CheckOwner(ctx))
	}
	found.addEngine(ctx, service.Base)
	return found
}

// describeProjects says what was detected in a repository, and what must be set where nothing was.
func describeProjects(projects []lang.Project, settings contract.Settings) string {
	var lines []string
	for _, p := range projects {
		line := fmt.Sprintf("%s in %s", cmp.Or(p.Language, "no language that hydra knows"), p.Dir)
		switch {
		case settings.Suite != "":
		case p.Suite != "":
			line += ", tested with `" + p.Suite + "`"
		default:
			line += ", with no tests found"
		}
		lines = append(lines, line)
	}
	if settings.Suite != "" {
		lines = append(lines, "the suite is set: `"+settings.Suite+"`")
	} else if projects[0].Suite == "" {
		lines = append(lines, `set "suite" in hydra.config.json to the command that runs all the tests`)
	}
	if projects[0].Language == "" {
		if settings.Setup == "" {
			lines = append(lines, `if the tests need packages, set "setup" to the command that installs them, since tests have no network`)
		}
		lines = append(lines, "have the tests print TAP, or write JUnit XML to $HYDRA_JUNIT; an exit code alone proves nothing")
	}
	return strings.Join(lines, "\n")
}

// addWorkplace checks the cluster's nodes if runs use them, and otherwise this machine's sandboxes.
func (f *Findings) addWorkplace(ctx context.Context, home *store.Home, settings contract.Settings) {
	if !mesh.Serving(home) {
		if mesh.Exists(home) {
			f.add("cluster", "not in use until `hydra serve` runs, so a run stays on this machine", nil)
		}
		*f = append(*f, environment.Diagnose(ctx, settings.Sandbox)...)
		return
	}
	for _, role := range []contract.Role{contract.RoleSandbox, contract.RoleInference} {
		why, err := mesh.Shortage(home, role)
		if why != "" {
			err = fault.New("a run would wait for a node: %s", why).Remedy("`hydra cluster status` says more, and `hydra fix --local` does without")
		}
		f.add(string(role), "a node of the cluster has room", err)
	}
}

// addModel asks the server about the model. With call set it also spends a few tokens on a tool call.
func (f *Findings) addModel(ctx context.Context, settings contract.Settings, call bool, getenv func(string) string) {
	choice, err := conversation.Choose(ctx, settings, getenv)
	facts := choice.Facts[choice.Model]
	detail := fmt.Sprintf("%s answers, with a window of %d tokens", choice.Model, facts.Window)
	if price := conversation.DescribePrice(facts); price != "" {
		detail += "\nprice: " + price
	}
	if f.add("model", detail, err) && call && choice.Model != demo.Model {
		detail, err = conversation.Probe(ctx, choice.Model, facts, getenv)
		f.add("tool call", detail, err)
	}
}

// addEngine says how the engine stands, without starting the embedded one.
func (f *Findings) addEngine(ctx context.Context, s *Base) {
	if cluster := engine.Cluster(s.Getenv); cluster != "" {
		_, err := s.Engine(ctx)
		f.add("engine", "Temporal answers at "+cluster, err)
		return
	}
	files := engine.FilesIn(s.Home.Dir)
	detail := "embedded and not running; a command that needs it starts it"
	if endpoint, running := files.Running(); running {
		detail = fmt.Sprintf("embedded, process %d at %s; it exits soon after its last client", endpoint.PID, endpoint.Address)
	}
	f.add("engine", detail, cmp.Or(files.CheckCredentials(), files.Check(ctx)))
}
