package config

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestADeepOrLongValueIsRefusedInAShortLine(t *testing.T) {
	long := strings.Repeat("x", 500_000)
	for content, want := range map[string]string{
		strings.Repeat("[", 1_000_000):                                              "line 1: lists and objects are nested more than 64 deep",
		"{\n\"test\": " + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}": "line 2: lists and objects are nested",
		`{"test": [` + strings.Repeat("[1],\n", 50_000) + `]}`:                      "use a string",
		`{"timeout": "` + long + `"}`:                                               "with its unit",
		`{"version": "` + long + `"}`:                                               "upgrade hydra",
		`{"` + long + `": 1}`:                                                       "unknown setting",
		`{"test": ` + long + `}`:                                                    "invalid literal",
		`{"env": [` + strings.Repeat(`"x",`, 50_000) + `]}`:                         "NAME=value",
	} {
		_, _, err := loadFrom(t, "", content, nil)
		require.ErrorContains(t, err, want)
		require.Less(t, len(err.Error()), 500, want)
		require.Equal(t, 1, strings.Count(err.Error(), "\n"), want)
	}
}

func TestBracketsInStringsAndCommentsAreNoNesting(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringOfN(rapid.SampledFrom([]rune(`[]{}"\/ `)), 0, 6, -1).Draw(t, "text"), 70)
		depth := rapid.IntRange(MaxNesting-2, MaxNesting+2).Draw(t, "depth")
		literal, err := json.Marshal(text)
		require.NoError(t, err)
		opening, closing := strings.Repeat("[", depth), strings.Repeat("]", depth)
		data := "/* " + text + " */ // " + text + "\n" + opening + string(literal) + "," + closing + " // " + text

		standard, err := StandardJSON([]byte(data))
		if depth > MaxNesting {
			require.ErrorContains(t, err, "line 2: lists and objects are nested")
			return
		}
		require.NoError(t, err)
		require.JSONEq(t, opening+string(literal)+closing, string(standard))
		require.Len(t, standard, len(data))
	})
}
