package conversation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestALastReplyIsReadAsAnAccountOfTheFix(t *testing.T) {
	for reply, want := range map[string]contract.Account{
		"Done.": {},
		"The values are now\nsorted first.\n```py\nx\n```": {Change: "The values are now sorted first."},
		"It is fixed, and all the tests pass.\n\n**Subject:** \"Sort first\"\n**Cause**: They came\nunsorted.\n- Change: Sort them.\nCaveats: None.": {
			Subject: "Sort first", Cause: "They came unsorted.", Change: "Sort them.",
		},
		"I sort the values first now.\nCaveat: NaN has no order.": {Change: "I sort the values first now.", Caveats: "NaN has no order."},
		"Caveats: 順序がない":                                          {Caveats: "順序がない"},
	} {
		require.Equal(t, want, ReadAccount(reply), reply)
	}
	require.LessOrEqual(t, len(ReadAccount("Cause: "+strings.Repeat("é", 900)).Cause), 512)
}
