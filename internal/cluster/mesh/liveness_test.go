package mesh

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func looks(l *liveness, name string, count int) (lost bool, forfeits []forfeit) {
	for range count {
		var taken []forfeit
		lost, taken = l.look(name)
		forfeits = append(forfeits, taken...)
	}
	return lost, forfeits
}

func TestASilentNodeLosesItsSeatsAndItsClaimsGoToAnother(t *testing.T) {
	var l liveness
	hold, claim := []byte("hold"), []byte("claim")
	l.handed("one", hold, contract.Hold)
	l.handed("one", claim, contract.Claim)
	tasks := func() []uint64 { return []uint64{taskID(hold), taskID(claim)} }
	for range 20 {
		require.Empty(t, l.pulse("one", tasks()))
		lost, forfeits := looks(&l, "one", lostAfter-1)
		require.False(t, lost)
		require.Empty(t, forfeits)
	}
	lost, forfeits := looks(&l, "one", 5)
	require.True(t, lost)
	require.ElementsMatch(t, []forfeit{{hold, true}, {claim, false}}, forfeits)

	require.Equal(t, tasks(), l.pulse("one", tasks()), "a node that comes back hears what it has lost")
	require.False(t, l.isLost("one"))
}

func TestANodeHasLongerToFindANewCoordinator(t *testing.T) {
	var l liveness
	lost, _ := looks(&l, "one", firstPulseWithin-1)
	require.False(t, lost)
	lost, _ = looks(&l, "one", 1)
	require.True(t, lost)
}

func TestATaskThatNeverArrivesIsIssuedAgainAndAnAnsweredOneIsNot(t *testing.T) {
	var l liveness
	for _, token := range []string{"dropped", "answered", "answer refused"} {
		l.handed("one", []byte(token), contract.Test)
	}
	l.answered([]byte("answered"))
	l.answered([]byte("answer refused"))()
	for range maxUnlisted {
		_, early := l.look("one")
		require.Empty(t, early)
		l.pulse("one", nil)
	}
	lost, forfeits := l.look("one")
	require.False(t, lost)
	require.ElementsMatch(t, []forfeit{{[]byte("dropped"), false}, {[]byte("answer refused"), false}}, forfeits)
}
