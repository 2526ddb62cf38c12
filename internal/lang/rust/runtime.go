package rust

import (
	"cmp"
	"os"
	"regexp"

	"hydranet/internal/lang"
)

var toolchainTraits = lang.Traits{
	Sources: []string{".rs"}, Manifests: []string{"Cargo.toml"}, TestsInSource: true,
	Declarations: regexp.MustCompile(`(^|/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?)$`),
	Inherited:    regexp.MustCompile(`^(Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo)$`),
	Probe:        `cd / && version=$(rustc --version) && version=${version#rustc } && echo "Rust ${version%% *}" && rustc --print sysroot`,
	Releases:     []string{"1"}, BaseImage: "rust:%s",
	Programs: []string{"cargo", "cargo-nextest"},
	Steering: regexp.MustCompile(`^(CARGO_|RUST(C|UP|DOC|FLAGS))`),
}

// Traits implements lang.Toolchain.
func (Language) Traits() lang.Traits { return toolchainTraits }

// RateVersions implements lang.Toolchain. Any will do, since rustup fetches the toolchain that a project pins.
func (Language) RateVersions(lang.Tree, lang.Project) func(string) int {
	return func(string) int { return 1 }
}

// SurveyMachine implements lang.Toolchain. Of Cargo's own folder a sandbox sees only the programs, since it holds tokens too.
func (Language) SurveyMachine(string, lang.Tree, []lang.Project) lang.Machine {
	home := cmp.Or(os.Getenv("RUSTUP_HOME"), lang.InHome(".rustup"))
	if _, err := os.Stat(home); err != nil {
		return lang.Machine{}
	}
	return lang.Machine{Folders: []string{home}, Env: []string{"RUSTUP_HOME=" + home}}
}

// ExposeSources implements lang.Toolchain.
func (Language) ExposeSources(lang.Tree, []lang.Project) (path, env []string) { return nil, nil }
