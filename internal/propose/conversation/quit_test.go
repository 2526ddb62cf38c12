package conversation

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestWhetherAReplyStopsWithoutAFix(t *testing.T) {
	for _, c := range []struct {
		reply         string
		changed, sure bool
		want          contract.Ending
	}{
		{"**NOT A BUG**: refunds are negative.", true, true, contract.EndedNotABug},
		{"I looked.\nCANNOT REPRODUCE - it prints 2 here", false, true, contract.EndedGaveUp},
		{"CANNOT FIX", false, true, contract.EndedGaveUp},
		{"This is not a bug; the docstring says so.", false, false, contract.EndedNotABug},
		{"I was unable to reproduce this, and see only the expected behaviour.", false, false, contract.EndedGaveUp},
		{"Sorry, I can't fix this without the network.", true, false, contract.EndedGaveUp},
		{"The total now works as intended.", true, false, ""},
		{"Hypothesis: the parser cannot fix up a missing bracket.", false, false, ""},
		{"I can’t fix this without more context.", false, false, contract.EndedGaveUp},
		{"**Not a bug.** It is documented so.", false, true, contract.EndedNotABug},
		{"That is the expected behaviour of a refund.", false, false, contract.EndedNotABug},
		{"The rounding is intentional.", false, false, contract.EndedNotABug},
		{"The expected behavior is a positive number, so the operands are swapped.", false, false, ""},
		{"The function is intended to round, but it truncates.", false, false, ""},
		{"The total is not working as intended.", false, false, ""},
		{"My new test passes, so I can't reproduce it.", true, false, contract.EndedGaveUp},
		{"Subject: Read octals in base 8\nCaveats: I could not reproduce the crash on Windows.", true, false, ""},
		{"Subject: Read octals in base 8\nCaveats: I could not fix the crash on Windows.", true, false, ""},
		{"Done.", false, false, ""},
	} {
		quit := Quits(c.reply, c.changed)
		if c.want == "" {
			require.Nil(t, quit, c.reply)
		} else {
			require.NotNil(t, quit, c.reply)
			require.Equal(t, []any{c.want, c.sure}, []any{quit.Ending, quit.Sure}, c.reply)
		}
	}
	require.Equal(t, "the model says that the behaviour is intended: refunds are negative.", Quits("NOT A BUG: refunds are negative.", false).Reason)
	require.Equal(t, "the model says that it cannot reproduce the bug: I got 1KB.", Quits("I got 1KB.\n\n**CANNOT REPRODUCE**", false).Reason)
}
