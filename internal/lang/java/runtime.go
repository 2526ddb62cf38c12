package java

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/lang"
)

var toolchainTraits = lang.Traits{
	Sources: []string{".java", ".kt"}, Manifests: append([]string{"pom.xml"}, gradleFiles...),
	Declarations: regexp.MustCompile(`(^|/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.properties|libs\.versions\.toml)$`),
	Inherited:    regexp.MustCompile(`^(pom\.xml|.*\.gradle(\.kts)?|gradle(w|\.properties)?|buildSrc|mvnw|\.mvn)$`),
	Probe:        `version=$(javac -version 2>&1) && version=${version##*javac } && echo "Java ${version#1.}"`,
	Releases:     []string{"17", "21", "25", "11", "8"}, BaseImage: "maven:3-eclipse-temurin-%s",
	Programs: []string{"java", "mvn", "gradle"},
	Steering: regexp.MustCompile(`^(JAVA_|MAVEN_|GRADLE_|ORG_GRADLE_)`),
}

// Traits implements lang.Toolchain.
func (Language) Traits() lang.Traits { return toolchainTraits }

var (
	sourceLevel = regexp.MustCompile(`(?:<(?:(?:maven\.compiler\.)?(?:release|source|target)|(?:java|jdk)\.version)>|` +
		`(?:source|target)Compatibility\s*=\s*(?:JavaVersion\.VERSION_|["'])?|options\.release(?:\.set\(|\s*=\s*))(?:1[._])?(\d+)`)
	// gradleToolchain matches a version without which Gradle does not build at all.
	gradleToolchain = regexp.MustCompile(`(?:JavaLanguageVersion\.of|jvmToolchain)\(["']?(\d+)`)
	requiredJDK     = regexp.MustCompile(`(?s)<requireJavaVersion>.*?<version>\[?(?:1\.)?(\d+)`)
	// newestCompiler is the last JDK that compiles for an old level of the language.
	newestCompiler = map[int]int{5: 8, 6: 11, 7: 19}
)

func major(version string) int {
	n, _ := strconv.Atoi(lang.FirstGroup(`^(?:1\.)?(\d+)`, version))
	return n
}

// RateVersions implements lang.Toolchain. A newer JDK than the build needs often breaks its plugins, so the oldest
// from 17 on is best, unless the project pins one.
func (Language) RateVersions(t lang.Tree, p lang.Project) func(string) int {
	var settings string
	for _, dir := range t.Sub(p.Dir).DirsWith(toolchainTraits.Manifests...) {
		settings += buildText(t.Sub(p.Dir), dir)
	}
	least, most, pinned := 8, 1000, major(t.Pinned(p.Dir, "java", ".java-version"))
	for _, match := range slices.Concat(sourceLevel.FindAllStringSubmatch(settings, -1), requiredJDK.FindAllStringSubmatch(settings, -1)) {
		level := major(match[1])
		if least = max(least, level); newestCompiler[level] > 0 {
			most = min(most, newestCompiler[level])
		}
	}
	if match := gradleToolchain.FindStringSubmatch(settings); match != nil {
		pinned = major(match[1])
	}
	return func(version string) int {
		switch n := major(version); {
		case n == pinned:
			return 1000
		case n < least || n > max(most, least):
			return 0
		case n < 17:
			return 100 + n
		default:
			return 900 - n
		}
	}
}

// SurveyMachine implements lang.Toolchain.
func (Language) SurveyMachine(_ string, _ lang.Tree, projects []lang.Project) lang.Machine {
	// Debian keeps these for Maven under /etc, beside settings that may hold passwords.
	m := lang.Machine{Folders: []string{"/etc/maven/m2.conf", "/etc/maven/logging"}}
	if len(projects) == 0 {
		return m
	}
	if home := os.Getenv("JAVA_HOME"); filepath.IsAbs(home) {
		m.Path = []string{filepath.Join(home, "bin")}
	}
	for _, pattern := range []string{
		"/usr/lib/jvm/*", lang.InHome(".sdkman/candidates/java/*"), lang.InHome(".jdks/*"), lang.InHome(".asdf/installs/java/*"), lang.InHome(".local/share/mise/installs/java/*"),
	} {
		compilers, _ := filepath.Glob(filepath.Join(pattern, "bin", "javac"))
		for _, compiler := range compilers {
			bin := filepath.Dir(compiler)
			if version := strings.Trim(lang.UserSetting("JAVA_VERSION", filepath.Join(bin, "..", "release")), `"`); version != "" {
				m.Runtimes = append(m.Runtimes, lang.Runtime{Version: version, Bin: bin})
			}
		}
	}
	slices.SortStableFunc(m.Runtimes, func(a, b lang.Runtime) int { return major(b.Version) - major(a.Version) })
	return m
}

// ExposeSources implements lang.Toolchain.
func (Language) ExposeSources(lang.Tree, []lang.Project) (path, env []string) { return nil, nil }
