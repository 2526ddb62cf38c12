package retrieval_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
)

func TestAVerifiedFixLiftsItsCodeForSimilarBugsOnly(t *testing.T) {
	engine, fixed := openIn(t, t.TempDir()), maps.Clone(shop)
	fixed["shop/units.py"] = strings.Replace(shop["shop/units.py"], "int(", "round(", 1)
	search := func(repository, issue string) retrieval.Result {
		result, err := engine.Retrieve(t.Context(), fixed, retrieval.Query{Issue: issue, Repository: repository, Budget: 1000})
		require.NoError(t, err)
		return result
	}
	const similar, unrelated = "Refund total is one cent short", "The invoice is not sent by mail"
	similarBefore, unrelatedBefore := search("/shop", similar), search("/shop", unrelated)

	for range 2 {
		require.NoError(t, engine.Learn(t.Context(), retrieval.Query{Issue: "The invoice total is one cent short", Repository: "/shop"}, shop, fixed))
	}
	after := search("/shop", similar)
	require.Equal(t, "shop/units.py", paths(similarBefore)[2])
	require.Equal(t, "shop/units.py", paths(after)[1])
	require.Contains(t, after.Files[1].Why, "the fix of a similar bug changed to_minor")
	require.NotContains(t, similarBefore.Context, "def to_minor")
	require.Contains(t, after.Context, "def to_minor")

	require.Equal(t, unrelatedBefore, search("/shop", unrelated))
	require.Equal(t, similarBefore, search("/another", similar))
	require.Equal(t, similarBefore, search("", similar))
}
