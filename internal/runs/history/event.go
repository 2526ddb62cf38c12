package history

import (
	"encoding/json"
	"regexp"
	"strings"

	"hydranet/internal/contract"
)

var exhausted = regexp.MustCompile(`the budget of (attempts|steps|tokens|cost|time)`)

// DecodeEvent reads an event from its marker. The first release recorded a seat's role, and which budget had ended,
// only in words, and they are put into their fields here.
func DecodeEvent(data []byte) (e contract.Event, err error) {
	err = json.Unmarshal(data, &e)
	if role, _, _ := strings.Cut(e.Summary, " on "); e.Tool == contract.Claim && e.Node != "" && e.Role == "" {
		e.Role = contract.Role(role)
	}
	if o := e.Outcome; o != nil && o.Ending == contract.EndedOutOfBudget && o.Exhausted == "" {
		if found := exhausted.FindStringSubmatch(o.Reason); found != nil {
			o.Exhausted = found[1]
		}
	}
	return e, err
}
