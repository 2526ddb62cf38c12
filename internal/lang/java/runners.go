package java

import (
	"embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/junit"
)

//go:embed hooks
var hooks embed.FS

const prepare = `mkdir -p ~ && cp ` + lang.HooksDir + `/java/mavenrc.sh ~/.mavenrc && init=${GRADLE_USER_HOME:-~/.gradle}/init.d &&
mkdir -p "$init" && cp ` + lang.HooksDir + `/java/init.gradle "$init/hydra.gradle"`

// collect prints the source files, and then each report that this run wrote, below its path.
const collect = `[ -e jvm ] && cd ` + contract.Workspace + ` && echo . &&
find . \( -name .git -o -name .gradle -o -name node_modules \) -prune -o \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' \) -print &&
find . \( -name .git -o -name .gradle -o -name junitreports \) -prune -o -name 'TEST-*.xml' -newer ` + lang.RunDir + `/started -print | LC_ALL=C sort |
while read -r report; do printf '\036%s\n' "$report"; tr -d '\000\036' <"$report"; done`

var cannotStart = regexp.MustCompile(`(?m)^(\[ERROR\] (Unknown lifecycle phase|The goal you specified requires a project|Could not find the selected project)|` +
	`Task '.*' not found|Directory '.*' does not contain a Gradle build|.*No tests (were executed|matching pattern|found for given includes)).*`)

var runners = lang.Runners{
	Hooks: hooks, Prepare: prepare, Collect: collect, Read: readReports, Narrow: narrow, Shorten: shorten,

	Call:          `(mvnw?|gradlew?)( \S+)* (\S*:)?(test|verify|check|build|package|install)`,
	Named:         regexp.MustCompile(`(?:^|[\s/])(mvn|gradle)w?\s.*\btest\b`),
	Failed:        regexp.MustCompile(`(?m)^(?:\[ERROR\] )?(?:(?P<name>\w+)\S*\(([\w.$]+)\)|([\w.$]+)\.(\w+)\S*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!|^([\w.$]+) > (.+) FAILED$`),
	CannotStart:   cannotStart,
	Headline:      regexp.MustCompile(`(?m)^(?:\[ERROR\] )?\S+\.java:(?:\[\d+,\d+\]|\d+: error:) .*|^(?:[a-z]\w*\.){2,}\w*(?:Error|Exception|Failure)\b.*|^\[ERROR\] Failed to execute goal .* on project \S+ (?:[^C]|Could).*`),
	MissingModule: regexp.MustCompile(`the artifact (\S+?:\S+?):\S+ has not been downloaded|No cached version of (\S+?:\S+?):\S+ available`),
	MissingName: regexp.MustCompile(`symbol: +(?:static |class |method |variable )+(\w+)|(?:method|constructor) (\w+) in .* cannot be applied|` +
		`no suitable \w+ found for (\w+)|[Uu]nresolved reference:? '?(\w+)`),
}

// Runners implements lang.Testing.
func (Language) Runners() lang.Runners { return runners }

var (
	compilerError = regexp.MustCompile(`(?m)^\[ERROR\] (COMPILATION ERROR|\S+\.(java|kt):)|\.java:\d+: error: |^e: `)
	buildFailure  = regexp.MustCompile(`(?m)^\[ERROR\] |^\* What went wrong`)
	buildFailed   = regexp.MustCompile(`(?m)^(\[INFO\] )?BUILD FAIL(URE|ED)|^\[ERROR\] The build could not read`)
	cutShort      = regexp.MustCompile(`The forked VM terminated|There was (an error|a timeout) in the fork|Test Executor \d+' finished with non-zero exit|(?m:^\[INFO\] .* \.+ SKIPPED$)`)
)

// readReports reads what the script collect prints.
func readReports(collected, shown string) (results lang.Results, _ string) {
	results.Runner, results.Lenient = "junit", true
	parts, sources := strings.Split(collected, "\x1e"), map[string][]string{}
	for name := range strings.Lines(parts[0]) {
		name = path.Clean(strings.TrimSuffix(name, "\n"))
		class := strings.TrimSuffix(path.Base(name), path.Ext(name))
		sources[class] = append(sources[class], name)
	}
	for _, part := range parts[1:] {
		report, document, _ := strings.Cut(part, "\n")
		more, _ := junit.Read([]string{document})
		results.Distrust(more.Problem)
		for _, c := range more.Cases {
			// The report's name has the class even where a test's entry has only its title.
			class, _, _ := strings.Cut(c.ID, "::")
			if c.File = sourceOf(class, report, sources); c.File == "" {
				c.File = sourceOf(strings.TrimSuffix(strings.TrimPrefix(path.Base(report), "TEST-"), ".xml"), report, sources)
			}
			c.Message = shorten(c.Message, lang.Condensed)
			results.Cases = append(results.Cases, c)
		}
	}
	switch failed := buildFailed.MatchString(shown); {
	case failed && compilerError.MatchString(shown):
		results.Cases = append(results.Cases, lang.FailedBuild("compilation", shown, compilerError))
	case cutShort.MatchString(shown):
		results.Distrust("the build ended before every test had run")
		results.Cases = append(results.Cases, lang.FailedBuild("build", shown, buildFailure))
	case failed && len(results.Cases) == 0 && !cannotStart.MatchString(shown):
		results.Cases = append(results.Cases, lang.FailedBuild("build", shown, buildFailure))
	}
	return results, ""
}

// sourceOf returns the file that declares a class. Of several, it takes the one nearest to the class's report.
func sourceOf(class, report string, sources map[string][]string) (best string) {
	class, _, _ = strings.Cut(class, "$")
	ending, nearness := "/"+strings.ReplaceAll(class, ".", "/"), -1
	for _, name := range sources[path.Base(ending)] {
		shared := 0
		for clean := path.Clean(report); shared < min(len(name), len(clean)) && name[shared] == clean[shared]; {
			shared++
		}
		fits := strings.HasSuffix("/"+strings.TrimSuffix(name, path.Ext(name)), ending) || path.Ext(name) == ".kt"
		if fits && shared > nearness && !strings.Contains(name, "src/main/") {
			best, nearness = name, shared
		}
	}
	return best
}

var frameworkFrame = regexp.MustCompile(`(?m)^\s+at (?:\S+/)?(org\.(junit|gradle|apache\.maven|testng|hamcrest)\.|junit\.|jdk\.internal\.|sun\.reflect\.|` +
	`java\.lang\.reflect\.|java\.util\.(stream\.|ArrayList\.forEach)|worker\.org\.|com\.sun\.proxy\.|jdk\.proxy).*\n?`)

// shorten drops the frames of the runner, which are most of a trace.
func shorten(failure string, _ lang.Detail) string {
	return frameworkFrame.ReplaceAllString(failure, "")
}

// narrow selects classes for Maven. In a build of several modules, Gradle would refuse a class that one of them lacks.
func narrow(command lang.Command, files []string) (lang.Command, bool) {
	if !slices.Contains([]string{"mvn", "mvnw"}, path.Base(command.Words[0])) {
		return command, false
	}
	var classes []string
	for _, file := range lang.Targets(files, ".java") {
		class := dotted(strings.TrimSuffix(file, ".java"))
		classes = append(classes, class, class+"$*")
	}
	if len(classes) == 0 || len(classes) < 2*len(files) || slices.ContainsFunc(command.Words, func(word string) bool { return strings.HasPrefix(word, "-Dtest=") }) {
		return lang.Command{}, true
	}
	command.Words = append(slices.Clone(command.Words), "-Dtest="+strings.Join(classes, ","), "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")
	return command, true
}
