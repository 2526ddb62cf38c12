package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachDoorSpellsASettingInItsOwnTerms(t *testing.T) {
	err := fmt.Errorf("set-up: %w", New("it wrote too much: %w", fs.ErrInvalid).Remedy("raise {max_tokens}, or remove %s", "{disk}"))
	require.EqualError(t, err, "set-up: it wrote too much: invalid argument\n  raise --max-tokens, or remove {disk}")
	require.ErrorIs(t, err, fs.ErrInvalid)

	cause, remedy := Split(err)
	require.Equal(t, "set-up: it wrote too much: invalid argument", cause)
	require.Equal(t, []string{"max_tokens"}, remedy.Settings(), "an argument is a user's text, and names no setting")
	require.Equal(t, "raise <max_tokens>, or remove {disk}", remedy.Spelled(func(key string) string { return "<" + key + ">" }))
}

func TestSplitLosesNoText(t *testing.T) {
	inner := New("first").Remedy("do this")
	for _, err := range []error{errors.New("two\n  lines"), errors.Join(inner, errors.New("second"))} {
		cause, remedy := Split(err)
		require.Equal(t, err.Error(), cause)
		require.Empty(t, remedy.String())
	}
	cause, remedy := Split(With(inner, "then that"))
	require.Equal(t, "first\n  do this", cause)
	require.Equal(t, "then that", remedy.String())
}

func TestARemedyWithinAnotherKeepsItsSettings(t *testing.T) {
	_, inner := Split(New("no room").Remedy("raise {disk}"))
	_, outer := Split(New("refused").Remedy("pass {allow_host}, or %s", inner))
	require.Equal(t, []string{"allow_host", "disk"}, outer.Settings())
	require.Equal(t, "pass --allow-host, or raise --disk", outer.String())
}

func TestAStoredFaultKeepsItsSettingsAndAUsersBraces(t *testing.T) {
	err := New("no room").Remedy("raise {disk}, or remove %q and %[1]s", "{{a}} {memory}")
	stored, _ := json.Marshal(Describe(err))
	var problem Fault
	require.NoError(t, json.Unmarshal(stored, &problem))
	require.Equal(t, []string{"disk"}, problem.Remedy.Settings())
	require.EqualError(t, problem.Err(), "no room\n  raise --disk, or remove \"{{a}} {memory}\" and {{a}} {memory}")
}
