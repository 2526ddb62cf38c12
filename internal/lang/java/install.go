package java

import (
	"cmp"
	"embed"
	"fmt"
	"path"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

const (
	mavenUser = lang.DepsDir + "/java"
	// gradleCache is in the workspace, since Gradle writes to its home on every run.
	gradleCache = ".gradle"
	gradleHome  = contract.Workspace + "/" + gradleCache + "/home"
	// gradleSettings outrank a project's own.
	gradleSettings = gradleHome + "/gradle.properties"
	// networkOptions is a script in set-up's sandbox that leads Java to the proxy.
	networkOptions = "/tmp/java-network.sh"
	// quickStart is for the build tool alone, which ends before an optimising compiler pays. Without that, javac needs a deeper stack.
	quickStart = "-XX:TieredStopAtLevel=1 -Xss16m"
	// noTest selects no test, and still has a build fetch all that running one takes.
	noTest = "hydraNoSuchTest"
)

//go:embed setup hooks
var files embed.FS

// writing returns the command that copies an embedded file into a sandbox.
func writing(name, target string) string {
	text, _ := files.ReadFile(name) // embedded, so it is there
	return "printf %s " + shell.Quote(string(text)) + " >" + target + "\n"
}

// PlanInstall implements lang.Toolchain.
func (Language) PlanInstall(s lang.Site) lang.Install {
	install := lang.Install{
		Env: []string{
			"MAVEN_OPTS=-Duser.home=" + mavenUser + " -XX:+UseSerialGC " + quickStart, "MAVEN_USER_HOME=" + mavenUser + "/.m2",
		},
		GoesByTime: true,
		First: []lang.Step{{Script: writing("setup/Trust.java", "/tmp/Trust.java") + writing("setup/network.sh", "/tmp/network.sh") + writing("hooks/java/mavenrc.sh", "~/.mavenrc") +
			"sh /tmp/network.sh " + mavenUser + "/.m2/settings.xml " + shell.Quote(userMirrors()) + " " + networkOptions}},
	}
	for _, p := range s.Projects {
		tool, built := "mvn", ""
		if usesMaven(s.Tree, p.Dir) {
			built = markBuilt(s.Tree, p.Dir)
			install.BeforeTests += dropStaleClasses(s.Tree, p.Dir)
		} else {
			tool = "gradle"
			install.Env = append(install.Env, "GRADLE_USER_HOME="+gradleHome, "GRADLE_OPTS="+quickStart)
			install.Caches = []string{gradleCache}
			install.First = append(install.First, lang.Step{Offline: true, Script: "mkdir -p " + gradleHome + "/init.d\n" + writing("hooks/java/init.gradle", gradleHome+"/init.d/hydra.gradle") +
				"printf '%s\\n' " + shell.Quote("org.gradle.jvmargs="+gradleArguments(s.Tree, p.Dir)+" "+quickStart) + " org.gradle.daemon=false >" + gradleSettings})
		}
		if wrapper := path.Join(p.Dir, tool+"w"); s.Tree.Has(wrapper) {
			install.First = append(install.First, unwrap(p.Dir, tool))
		}
		install.Last = append(install.Last,
			lang.ReadDeclarations(s.Tree, p.Dir, toolchainTraits),
			lang.Step{Summary: lang.InDir(p.Dir, tool+" test, with no test selected"), Warms: true,
				Script: "cd " + shell.Word(p.Dir) + "\nHYDRA_REPORT=/tmp HYDRA_NAMES=" + noTest + " " + tool + " test\n" + built})
	}
	// Set-up's caches must be closed when its sandbox ends. Afterwards a daemon saves an attempt's later runs most of
	// their time. It must look at the files itself, since they change from outside the sandbox.
	if len(install.Caches) > 0 {
		install.Last = append(install.Last, lang.Step{Offline: true, Warms: true, Script: "printf '%s\\n' org.gradle.daemon=true org.gradle.vfs.watch=false >>" + gradleSettings})
	}
	return install
}

// gradleArguments returns those with which a project starts Gradle, or else Gradle's own.
func gradleArguments(t lang.Tree, dir string) string {
	return cmp.Or(lang.FirstGroup(`(?m)^org\.gradle\.jvmargs\s*=\s*(.*[^\\\s])\s*$`, t.Read(path.Join(dir, "gradle.properties"))), "-Xmx512m -XX:MaxMetaspaceSize=384m")
}

// unwrap has a project's wrapper fetch its build tool, and puts that on PATH. If it cannot, the sandbox's own must do.
// The wrapper may have Windows' line ends and no mode, and must run under its own name, from which Maven's takes the program's.
func unwrap(dir, tool string) lang.Step {
	return lang.Step{Script: fmt.Sprintf(`cd %s
if bash -c "$(tr -d '\r' <%[2]sw)" ./%[2]sw --version; then
	for fetched in $(find "$MAVEN_USER_HOME/wrapper" "${GRADLE_USER_HOME:-/none}/wrapper" -path '*/bin/%[2]s' 2>/dev/null); do ln -sf "$fetched" %[3]s; done
fi
command -v %[2]s`, shell.Word(dir), tool, lang.ToolsDir)}
}

// PlanBuilds implements lang.Toolchain. Maven and Gradle build by themselves.
func (Language) PlanBuilds(lang.Site, []string) []lang.Build { return nil }

// StyleTools implements lang.Toolchain. Java's are plugins of the build, which fetch their parts only when they run.
func (Language) StyleTools(lang.Tree, string) []lang.StyleTool { return nil }
