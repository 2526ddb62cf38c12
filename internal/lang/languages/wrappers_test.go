package languages_test

import (
	"archive/zip"
	"compress/flate"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
	"hydranet/internal/proof/prooftest"
	"hydranet/internal/sandbox/sandboxtest"
)

// generate runs a build tool on some files, and returns those of its files that are named.
func generate(t *testing.T, files prooftest.Files, command []string, names ...string) prooftest.Files {
	dir, made := t.TempDir(), prooftest.Files{}
	sandboxtest.Write(t, dir, files)
	tool := exec.Command(command[0], command[1:]...)
	tool.Dir = dir
	out, err := tool.CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		made[name] = string(content)
	}
	return made
}

func TestGradlesWrapperBringsGradleAndItsDaemonIsNeverStale(t *testing.T) {
	t.Parallel()
	gradle, err := filepath.EvalSymlinks(sandboxtest.Tool(t, "bin/gradle"))
	require.NoError(t, err)
	share := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(share, "gradle"), os.DirFS(filepath.Dir(filepath.Dir(gradle)))))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
		_ = archive.AddFS(os.DirFS(share)) // a broken archive fails the wrapper
	}))
	t.Cleanup(server.Close)
	files := jupiter.With(prooftest.Files{"build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\ntest { useJUnitPlatform() }\n" +
		"dependencies {\n  testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'\n  testRuntimeOnly 'org.junit.platform:junit-platform-launcher'\n}\n"},
		generate(t, prooftest.Files{"settings.gradle": ""}, []string{gradle, "--no-daemon", "wrapper", "--no-validate-url", "--gradle-distribution-url", server.URL + "/gradle-bin.zip"},
			"gradlew", "gradle/wrapper/gradle-wrapper.jar", "gradle/wrapper/gradle-wrapper.properties"))
	delete(files, "pom.xml")
	r := prooftest.New(t, files, prooftest.Options{Online: true, Hosts: []string{server.Listener.Addr().String()}})

	red := files.Edit(javaTest, javaShop.row, javaShop.row+javaShop.newRow)
	green := red.Edit(javaSource, bug, mended)
	d := r.Expect(t, green)
	require.Equal(t, []string{"shop.ShopTest::totals()"}, d.Fixed)
	require.Positive(t, d.StillPass)

	require.Contains(t, r.Try(t, green, "unset HYDRA_REPORT; ./gradlew test").Output, "Starting a Gradle Daemon")
	for failing, tree := range []prooftest.Files{green, red} {
		report := r.Try(t, tree, "./gradlew test")
		require.NotContains(t, report.Output, "Starting a Gradle Daemon")
		require.Equal(t, []int{failing, 2 - failing}, []int{report.Count(lang.Failed), report.Count(lang.Passed)}, report.Output)
	}
}

func TestMavensWrapperBringsTheMavenThatItNames(t *testing.T) {
	t.Parallel()
	const name = "apache-maven-3.9.9-bin.zip"
	made := generate(t, prooftest.Files{"pom.xml": pom(junit4, "")}, []string{"mvn", "--batch-mode", "org.apache.maven.plugins:maven-wrapper-plugin:3.3.2:wrapper",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy", "-Dartifact=org.apache.maven:apache-maven:3.9.9:zip:bin", "-DoutputDirectory=."}, "mvnw", name)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(made[name])) }))
	t.Cleanup(server.Close)
	files := javaShop.files.With(prooftest.Files{"mvnw": made["mvnw"], ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=" + server.URL + "/" + name + "\n"}).
		Edit(javaTest, javaShop.row, javaShop.row+javaShop.newRow)
	r := prooftest.New(t, files, prooftest.Options{Online: true, Test: "./mvnw test", Hosts: []string{server.Listener.Addr().String()}})
	require.Contains(t, r.Try(t, files, "mvn --version").Output, "Apache Maven 3.9.9")
	require.Equal(t, []string{"shop.ShopTest::totals"}, r.Expect(t, files.Edit(javaSource, bug, mended)).Fixed)
}
