package conversation

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/text"
)

func TestAnIssueOfAnyShapeKeepsWhatItsAuthorSaid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise := func(size int) string {
		data := make([]byte, size)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		return base64.StdEncoding.EncodeToString(data)
	}
	repeat := func(one func(i int) string) string {
		var content strings.Builder
		for i := range 2000 {
			content.WriteString(one(i))
		}
		return content.String()
	}
	vocabulary := strings.Fields("the cart order price is was sent to a user when failed worker count amount queue must retry after it")
	for name, filler := range map[string]string{
		"an image":       "![](data:image/png;base64," + noise(100_000) + ")",
		"wrapped base64": repeat(func(int) string { return noise(57) + "\n" }),
		"a log": repeat(func(i int) string {
			return fmt.Sprintf("12:00:%d ERROR request %x failed after %d ms\n", i, random.Uint64(), i)
		}),
		"tokens in a log": repeat(func(int) string { return "INFO session " + noise(15) + " opened\n" }),
		"minified JSON":   repeat(func(i int) string { return fmt.Sprintf(`{"id":%d,"name":"item","tags":["a","b"]},`, i) }),
		"numbers":         repeat(func(i int) string { return fmt.Sprint(i, " ", random.Float64(), " ") }),
		"Chinese":         repeat(func(i int) string { return fmt.Sprintf("第%d个请求已经处理完毕。", i) }),
		"one character":   strings.Repeat("あ", 50_000),
		"rambling": repeat(func(int) (sentence string) {
			for range 8 {
				sentence += " " + vocabulary[random.IntN(len(vocabulary))]
			}
			return sentence + "."
		}),
	} {
		for _, said := range [][]string{
			{"total() is wrong.", "The amount must be the price times the count.", "Thanks."},
			{"合计金额不对。", "金额应该是单价乘以数量。", "谢谢。"},
		} {
			for _, gap := range []string{"\n", " "} {
				issue := strings.Join([]string{said[0], filler, said[1], filler, said[2]}, gap)
				prompt := Open(Task{Issue: issue}, 6000)[1].Content
				require.Less(t, text.Tokens(prompt), 1500, name)
				for _, sentence := range said {
					require.Contains(t, prompt, sentence, "%s, joined by %q", name, gap)
				}
			}
		}
	}
}

func TestATracebackDeepInALogIsKept(t *testing.T) {
	log := strings.Repeat("12:00:01 INFO handled a request\n", 5000)
	traceback := "Traceback (most recent call last):\n  File \"shop.py\", line 2, in total\n    return price + count\nTypeError: unsupported operand\n"
	require.Contains(t, FitIssue("It crashes.\n"+log+traceback+log, 400), traceback)
}

func TestAFittedIssueFitsAndIsValidText(t *testing.T) {
	part := rapid.SampledFrom([]string{"word ", "other. ", "\n", "\r\n", "   ", "漢字", "。", "\xff", "1234", "{", "}", "A"})
	rapid.Check(t, func(t *rapid.T) {
		var issue string
		for range rapid.IntRange(1, 20).Draw(t, "parts") {
			issue += strings.Repeat(part.Draw(t, "part"), rapid.IntRange(1, 500).Draw(t, "times"))
		}
		tokens := rapid.IntRange(100, 2000).Draw(t, "tokens")
		fitted := FitIssue(issue, tokens)
		require.LessOrEqual(t, text.Tokens(fitted), tokens)
		if text.Tokens(issue) <= tokens {
			require.Equal(t, issue, fitted)
		} else {
			require.True(t, utf8.ValidString(fitted))
		}
	})
}
