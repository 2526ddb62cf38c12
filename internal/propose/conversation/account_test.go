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
		"That looks right. Now let me run the tests again.":                                                      {},
		`{"isNewTopic": true, "title": "Fix the order of values"}`:                                               {},
		"stats.py\n<<<<<<< SEARCH\na = 1\n=======\na = 2\n>>>>>>> REPLACE":                                       {},
		"## Summary\n\n- **Sorted** the values in `median`.\n- Added a test. ✅\n\nLet me know if you want more.": {Change: "Sorted the values in `median`. Added a test."},
		"Cause: No order.\nCaveats: NaN.\n\nTokens: 2k sent":                                                     {Cause: "No order.", Caveats: "NaN."},
		"The values are now\nsorted first.\n```py\nx\n```":                                                       {Change: "The values are now sorted first."},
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

func TestAProgramsOutputGivesAnAccountOnlyUnderItsLabels(t *testing.T) {
	require.Empty(t, PrintedAccount("running the tests, which all pass now\nSubject: a mail that one of them sends"))
	require.Equal(t, "Subject: Sort\nCause: No order.", PrintedAccount("Cause: a log's line\n\x1b[1mSubject:\x1b[0m Sort\nCause: No order."))
}
