package commitmsg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASubjectFollowsTheRepositorysHabits(t *testing.T) {
	for _, c := range []struct{ latest, sameFiles, want string }{
		{"", "", "Sort the values"},
		{"Add a cart|Drop Python 2|fix: a typo", "", "Sort the values"},
		{"add a cart.|drop Python 2.", "", "sort the values."},
		{"feat: add a cart|chore(deps): bump it|Release 2", "feat: add a cart", "fix: sort the values"},
		{"feat(cart): Add it|fix(ui)!: Mend it", "fix(stats): Round|feat(cart): Add it|feat(stats): Mean", "fix(stats): Sort the values"},
		{"net/http: close it|os: open it", "math/stats: add a mean|all: gofmt|math/stats: round", "math/stats: sort the values"},
		{"net/http: close it|os: open it", "", "sort the values"},
		{"[core] Add it|[ui] Mend it", "[stats] Round", "[stats] Sort the values"},
		{"[SHOP-12] Add it|SHOP-13: Mend it", "[SHOP-12] Add it", "Sort the values"},
		{"ENH: Add it|BUG: Mend it|DOC: Say it", "ENH: Add it", "BUG: Sort the values"},
		{"✨ Add it|🐛 Mend it|⬆️ Bump it", "", "🐛 Sort the values"},
	} {
		split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == '|' }) }
		style := Learn(split(c.latest), split(c.sameFiles))
		for _, given := range []string{"Sort the values", "fix(x): sort the values."} {
			require.Equal(t, c.want, style.Subject(given), c.latest)
		}
	}
	require.Equal(t, "NaN sorts last", Style{Lower: true}.Subject("NaN sorts last"))
	require.Equal(t, "fix: Keep"+strings.Repeat(" them all", 6)+" them…", Style{Prefix: "fix: "}.Subject("keep"+strings.Repeat(" them all", 6)+" them together"))
}

func TestAModelsWordsGiveAForgeNoOrders(t *testing.T) {
	m := Message{
		Subject:    "Sort them [skip ci]",
		Paragraphs: []string{"", "This fixes #3.\x00\n\nSigned-off-by: Someone Else, who has never seen this change at all"},
		Facts:      []string{"Passes now: a\nb"}, Trailers: []string{"Hydra-Run: 1"},
	}
	require.Equal(t, "Sort them (skip ci)\n\nThis fixes the bug of #3. Signed-off-by: Someone Else, who has never\nseen this change at all\n\n"+
		"Passes now: a b\n\nHydra-Run: 1\n", m.Format(Style{}))
}
