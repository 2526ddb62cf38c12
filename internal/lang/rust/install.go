package rust

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

const (
	cargoHome  = lang.DepsDir + "/cargo"
	rustupHome = lang.DepsDir + "/rustup"
)

var listsDependency = regexp.MustCompile(`(?m)dependencies\.|dependencies\]\s*(#.*\s*)*^[^\s\[#]`)

// PlanInstall implements lang.Toolchain.
func (Language) PlanInstall(s lang.Site) lang.Install {
	install := lang.Install{
		Env:        []string{"CARGO_HOME=" + cargoHome, "CARGO_NET_OFFLINE=true"},
		Path:       []string{cargoHome + "/bin"},
		GoesByTime: true,
		First: []lang.Step{{Offline: true, Script: "mkdir -p " + cargoHome + "\nprintf '%s\\n' " + shell.Quote(userSources()) + " >" + cargoHome + "/config.toml\n" +
			"[ ! -f ~/.cargo/credentials.toml ] || ln -s ~/.cargo/credentials.toml " + cargoHome}},
	}
	if channel := pinnedChannel(s.Tree, s.Projects[0].Dir); channel != "" && path.Base(path.Dir(s.Probed)) == "toolchains" {
		install.Env = append(install.Env, "RUSTUP_HOME="+rustupHome, "RUSTUP_TOOLCHAIN=project")
		install.First = append(install.First, pinToolchain(channel, s.Probed))
	}
	if strings.Contains(s.Called(), "nextest") {
		install.First = append(install.First, lang.Step{Script: "cargo nextest --version || (cd / && cargo install --locked cargo-nextest)"})
	}
	for _, p := range s.Projects {
		downloads := slices.ContainsFunc(members(s.Tree, p.Dir), func(dir string) bool {
			return listsDependency.MatchString(s.Tree.Read(path.Join(dir, "Cargo.toml")))
		})
		fetch := lang.InDir(p.Dir, "cargo fetch")
		install.Steps = append(install.Steps, lang.Step{Summary: fetch, Script: fetch, Offline: !downloads})
		install.Caches = append(install.Caches, path.Join(p.Dir, "target"))
		// The bug may be that the base does not compile. Its dependencies are then built all the same.
		warm := "mkdir -p " + shell.Word(path.Join(p.Dir, "target"))
		if p.Suite != "" {
			warm += "\n(" + p.Suite + " --no-run) || true"
		}
		install.Last = append(install.Last, lang.Step{Script: warm, Offline: true, Warms: true})
	}
	return install
}

// pinnedChannel returns the toolchain that the nearest rust-toolchain file names, or "".
func pinnedChannel(t lang.Tree, dir string) string {
	for _, dir := range lang.Upwards(dir) {
		if text := cmp.Or(t.Read(path.Join(dir, "rust-toolchain")), t.Read(path.Join(dir, "rust-toolchain.toml"))); text != "" {
			return cmp.Or(lang.FirstGroup(`(?m)^\s*channel\s*=\s*["']([\w.-]+)`, text), lang.FirstGroup(`^\s*([\w.-]+)\s*$`, text), "stable")
		}
	}
	return ""
}

// pinToolchain gives the name "project" to a toolchain, so that rustup never tries to add to a read-only one.
// The sandbox's default, at sysroot, serves if the pinned one can be neither found nor fetched.
func pinToolchain(channel, sysroot string) lang.Step {
	return lang.Step{Summary: "rustup toolchain install " + channel, Script: `mkdir -p ` + rustupHome + `/toolchains && cd ` + rustupHome + `/toolchains
for held in ` + shell.Word(path.Dir(sysroot)) + `/*; do ln -s "$held" .; done
ln -s ` + shell.Word(sysroot) + ` project
pinned() { RUSTUP_AUTO_INSTALL=0 rustup run ` + channel + ` rustc --print sysroot; }
pinned || rustup toolchain install --profile minimal --no-self-update ` + channel + ` || { echo "the default toolchain is used in its place"; exit 1; }
ln -sfn "$(pinned)" project`}
}

// PlanBuilds implements lang.Toolchain. Cargo builds by itself.
func (Language) PlanBuilds(lang.Site, []string) []lang.Build { return nil }
