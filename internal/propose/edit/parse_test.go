package edit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/propose/edit"
)

// ticks lets a test write fences inside a raw string.
func ticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

const block = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"

func TestOneEditIsReadInAllItsForms(t *testing.T) {
	for _, reply := range []string{
		"src/a.py\n" + block,
		strings.ReplaceAll("src/a.py\n"+block, "\n", "\r\n"),
		"src/a.py\n´´´python\n" + block + "´´´",
		"´´´python\nsrc/a.py\n" + block + "´´´",
		"´´´bash\nsrc/a.py\n" + block + "´´´",
		"´´´\nsrc/a.py\n´´´\n" + block,
		"´´´python:src/a.py\n" + block + "´´´",
		"´´´python\n# src/a.py\n" + block + "´´´",
		"´´´\nHere is the fix.\nsrc/a.py\n" + block + "´´´",
		"### File: ´src/a.py´\n\n" + block,
		"**src/a.py** (lines 3-9):\n" + block,
		"1. src/a.py:12\n" + block,
		"Change ´cart.total´ in ´src/a.py´ like so:\n" + block,
		"<<<<<<< SEARCH src/a.py\nold\n=======\nnew\n>>>>>>> REPLACE",
		"<<<<<<< SEARCH\nsrc/a.py\nold\n=======\nnew\n>>>>>>> REPLACE",
		"path/to/src/a.py\n" + block,
		"src/a.py\n<<<<<<< \nold\n=======\nnew\n>>>>>>> REPLACE",
		"src/a.py\n<<<<< search\nold\n====\nnew\n>>>>>>>>> replace",
		"src/a.py\n<<<<<<< SEARCH\nold\n=======\nnew\n=======\n>>>>>>> REPLACE",
		"src/a.py\n´´´\n<<<<<<< SEARCH\nold\n=======\nnew\n´´´",
		"src/a.py\n<<<<<<< SEARCH\n´´´python\nold\n´´´\n=======\n´´´python\nnew\n´´´\n>>>>>>> REPLACE",
		"  src/a.py\n  <<<<<<< SEARCH\n  old\n  =======\n  new\n  >>>>>>> REPLACE",
		"src/a.py\n´´´python\ndef quoted():\n    pass\n´´´\nbecomes\n\nsrc/a.py\n" + block,
		"´´´diff\n--- a/src/a.py\n+++ b/src/a.py\n@@ ... @@\n-old\n+new\n´´´",
		"diff --git a/src/a.py b/src/a.py\nindex 12..34\n--- a/src/a.py\n+++ b/src/a.py\n@@\n-old\n+new\n\nThat is all.",
		"src/a.py\n´´´diff\n-old\n+new\n´´´",
		"*** Begin Patch\n*** Update File: src/a.py\n@@\n-old\n+new\n*** End Patch",
	} {
		parsed, err := edit.ParseReply(ticks(reply))
		require.NoError(t, err, reply)
		require.Equal(t, []edit.Block{{Path: "src/a.py", Search: "old\n", Replace: "new\n"}}, parsed.Blocks, reply)
		require.Empty(t, parsed.Commands, reply)
	}
}

func TestEditsCommandsAndProseAreKeptApart(t *testing.T) {
	parsed, err := edit.ParseReply(ticks("First.\na.py\n´´´\n" + block + block + "´´´\nThen:\n´´´bash\n$ pytest \\\n  -q\n1 passed\n´´´\n´´´sh\ncat > R.md <<'E'\n´´´\nE\n´´´"))
	require.NoError(t, err)
	one := edit.Block{Path: "a.py", Search: "old\n", Replace: "new\n"}
	require.Equal(t, edit.Parsed{
		Blocks:   []edit.Block{one, one},
		Commands: []string{"pytest \\\n  -q", ticks("cat > R.md <<'E'\n´´´\nE")},
		Prose:    "First.\nThen:",
	}, parsed)
}

func TestCodeUnderAPathIsARewrite(t *testing.T) {
	code := "def f():\n    return 1\n"
	for _, reply := range []string{"a.py\n´´´python\n" + code + "´´´", "´´´python\n# a.py\n" + code + "´´´", "Update ´f´ in ´a.py´:\n´´´python\n" + code + "´´´",
		"a.py\n<<<<<<< SEARCH\n" + code + "=======\n" + code + ">>>>>>> REPLACE"} {
		parsed, err := edit.ParseReply(ticks(reply))
		require.NoError(t, err, reply)
		require.Equal(t, []edit.Block{{Path: "a.py", Replace: code, Rewrite: true}}, parsed.Blocks, reply)
	}
	parsed, err := edit.ParseReply(ticks("run.sh\n´´´bash\necho hi\n´´´"))
	require.NoError(t, err)
	require.Equal(t, edit.Parsed{Blocks: []edit.Block{{Path: "run.sh", Replace: "echo hi\n", Rewrite: true}}}, parsed)
}

func TestAClaimToBeDoneHasNoActions(t *testing.T) {
	for _, reply := range []string{"Fixed in src/a.py.", "Summary\n=======\nDone.\n- one\n+ two", "It passes:\n´´´\n3 passed\n´´´"} {
		parsed, err := edit.ParseReply(ticks(reply))
		require.NoError(t, err, reply)
		require.Equal(t, edit.Parsed{Prose: ticks(reply)}, parsed)
	}
}

func TestAnUnreadableEditIsNeverTakenForDone(t *testing.T) {
	for reply, says := range map[string]string{
		block: "no file path",
		"a.py\n<<<<<<< SEARCH\nold\n=======\nnew":                     "does not end",
		"a.py\n<<<<<<< SEARCH\nold\n>>>>>>> REPLACE":                  "no =======",
		"a.py\nold\n=======\nnew\n>>>>>>> REPLACE":                    "no complete edit",
		"a.py\n´´´\nold\n=======\nnew\n>>>>>>> REPLACE\n´´´":          "no complete edit",
		"a.py\nSEARCH:\nold\nREPLACE:\nnew":                           "no complete edit",
		"a.rst\n<<<<<<< SEARCH\nT\n=======\n=======\nU\n>>>>>>> END":  "12 signs",
		"´´´python\nx = 1\n´´´":                                       "where it goes",
		"´´´python\nx = 1\n´´´\n´´´python\nprint(y)\n´´´":             "where it goes",
		"´´´bash\na.py\n<<<<<<< ADD\nx\n=======\ny\n>>>>>>> ADD\n´´´": "is no command",
		"´´´bash\nrm a":                                   "never closed",
		"a.py\n´´´python\n´´´":                            "is empty",
		"´´´diff\n-old\n+new\n´´´":                        "does not name",
		"--- a/a.py\n+++ b/a.py\n@@ -3,0 +4 @@\n+x":       "no unchanged line",
		"--- a/../a.py\n+++ /dev/null\n@@\n-x":            "outside the repository",
		"diff --git a/a b/a\nGIT binary patch\nliteral 1": "with a command",
		`{"name": "edit", "arguments": {"path": 1}}`:      "Tool calls",
	} {
		parsed, err := edit.ParseReply(ticks(reply))
		var refusal *edit.Refusal
		require.ErrorAs(t, err, &refusal, reply)
		require.ErrorContains(t, err, says)
		require.Zero(t, parsed)
	}
}

func TestAFenceInsideAFileDoesNotEndIt(t *testing.T) {
	readme := ticks("# Use\n´´´bash\nmake\n´´´\nEnd.\n")
	for _, reply := range []string{
		"README.md\n´´´markdown\n<<<<<<< SEARCH\n=======\n" + readme + ">>>>>>> REPLACE\n´´´",
		"README.md\n´´´markdown\n" + readme + "´´´",
		"README.md\n´´´´\n" + readme + "´´´´",
	} {
		parsed, err := edit.ParseReply(ticks(reply))
		require.NoError(t, err, reply)
		require.Len(t, parsed.Blocks, 1)
		require.Equal(t, readme, parsed.Blocks[0].Replace)
		require.Empty(t, parsed.Commands)
	}
	_, err := edit.ParseReply(ticks("README.md\n´´´\n# Use\n´´´\nmake\n´´´\nEnd.\n´´´"))
	require.ErrorContains(t, err, "unclear which fence")
}

func TestLongerMarkersHoldMarkersAsContent(t *testing.T) {
	parsed, err := edit.ParseReply("a.md\n<<<<<<<<<<<< SEARCH\n============\n" + block + ">>>>>>>>>>>> REPLACE")
	require.NoError(t, err)
	require.Equal(t, []edit.Block{{Path: "a.md", Replace: block}}, parsed.Blocks)
}

func TestADiffIsAsLongAsItsBody(t *testing.T) {
	parsed, err := edit.ParseReply("--- /dev/null\n+++ b/n.txt\n@@ -0,0 +1,2 @@\n+a\n+b\nc\n+d\n--- a/o.txt\n+++ b/o.txt\n@@ -7,1 +7,1 @@\n k\n\n--- x\n+y\n")
	require.NoError(t, err)
	require.Equal(t, []edit.Block{
		{Path: "n.txt", Replace: "a\nb\nc\nd\n"},
		{Path: "o.txt", Search: "k\n\n-- x\n", Replace: "k\n\ny\n", Line: 7},
	}, parsed.Blocks)
}

func TestNoReplyPanicsOrHidesAMarker(t *testing.T) {
	pieces := strings.Split(ticks("a.py|R.md|<<<<<<< SEARCH|=======|>>>>>>> REPLACE|´´´|´´´python|´´´diff|--- a/a.py|+++ b/a.py|@@|-x|+y||def f():|    x|# ...|class A:|import os"), "|")
	rapid.Check(t, func(rt *rapid.T) {
		parsed, err := edit.ParseReply(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 14).Draw(rt, "lines"), "\n"))
		if err == nil {
			require.NotContains(rt, parsed.Prose, "<<<<<<<")
			_, err = edit.Apply(t.Context(), parsed.Blocks, files{"a.py": "class A:\n    def f():\n        x\n"}.read)
		}
		if err != nil {
			require.IsType(rt, &edit.Refusal{}, err)
		}
	})
}

func TestACommandMayWriteAMarker(t *testing.T) {
	for _, command := range []string{"cat >a <<E\n<<<<<<< HEAD\nE", "echo 'a\n<<<<<<< HEAD' >a"} {
		parsed, err := edit.ParseReply(ticks("´´´bash\n" + command + "\n´´´"))
		require.NoError(t, err)
		require.Equal(t, edit.Parsed{Commands: []string{command}}, parsed)
	}
}
