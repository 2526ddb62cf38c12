package action

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

func TestASuspendedJobShowsItsReasonAsAnError(t *testing.T) {
	var log strings.Builder
	var report runs.Report
	report.State, report.Reason = contract.Suspended, "the model's server is down"
	require.NoError(t, (&Runner{Getenv: func(string) string { return "" }, Log: &log}).Conclude(&report, nil))
	require.Contains(t, log.String(), "\n::error title=HydraNet::the model's server is down\n")
}
