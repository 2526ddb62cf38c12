package conversation

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyACallOfARunnerIsATestRun(t *testing.T) {
	for script, want := range map[string]bool{
		"pytest -q": true, "cd pkg && CI=1 .venv/bin/python3 -m pytest tests | tail": true, "timeout 60 npx jest --ci": true,
		"python -W ignore manage.py test": true, "./manage.py test shop": true, "coverage run -m unittest": true, "uv run pytest": true,
		"python3 tests/test_shop.py": true, "node --test": true, "npm --prefix web run test:unit": true, "yarn test": true,
		"go test ./...": true, "make -C pkg check": true, "out=$(pytest)": true, "sh ci/run.sh -v": true,

		"grep -rn pytest .": false, "echo 'import pytest' > test_new.py": false, "sed -i s/jest/vitest/ package.json": false,
		"cat > test_new.py <<EOF\npytest\nEOF": false, "pip install pytest": false, "npm install test": false, "go vet ./...": false,
		"python fix.py tests/test_shop.py": false, "cd pkg": false, "sh ci/run.shell": false, "if (": false,
	} {
		marked, runsTests := MarkTestRuns(script, "BEGIN", "END", "cd pkg && sh ci/run.sh", "")
		require.Equal(t, want, runsTests, script)
		require.Equal(t, want, marked != script, script)
	}
}

func TestAMarkedScriptDoesWhatItDid(t *testing.T) {
	const helpers = `pytest() { echo tests; cat; return 3; }; mark() { s=$?; echo $1 >&2; return $s; }; `
	for script, want := range map[string]string{
		"echo edit; pytest | tr a-z A-Z; echo more":        "edit\n<\nTESTS\n>\nmore\n",
		"pytest && echo green || echo red $? # comment":    "<\ntests\n>\nred 3\n",
		"cat <<EOF && pytest <<IN\nedit\nEOF\ninput\nIN\n": "edit\n<\ntests\ninput\n>\n",
		"for i in 1 2; do ! pytest > /dev/null; done":      "<\n>\n<\n>\n",
		"pytest & wait": "tests\n",
	} {
		marked, _ := MarkTestRuns(script, `mark "<"`, `mark ">"`)
		out, err := exec.Command("bash", "-c", helpers+marked+"\ntrue").CombinedOutput()
		require.NoError(t, err, marked)
		require.Equal(t, want, string(out), marked)
	}
}
