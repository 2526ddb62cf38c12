package sandbox

import (
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// ownerVariable labels a bubblewrap sandbox, on the command line of its bwrap process.
const ownerVariable = "HYDRA_SANDBOX_OWNER"

// Owner says whose a sandbox is. Callers set Home and Run; Start adds the process.
type Owner struct {
	// Home is the id of a HYDRA_HOME.
	Home string `json:"home"`
	Run  string `json:"run"`

	PID int `json:"pid,omitempty"`
	// Started tells the process from a later one with the same PID. It is empty on systems without /proc.
	Started string `json:"started,omitempty"`
	// Host names the machine and the process namespace in which PID has a meaning.
	Host string `json:"host,omitempty"`
}

// Gone reports whether the owning process is provably dead. An owner on another host never is.
func (o Owner) Gone() bool {
	if o.PID <= 0 || o.Host != thisHost() {
		return false
	}
	if errors.Is(syscall.Kill(o.PID, 0), syscall.ESRCH) {
		return true
	}
	stat := statOf(o.PID)
	return stat.PID != 0 && o.Started != "" && (stat.State == "Z" || strconv.FormatUint(stat.Starttime, 10) != o.Started)
}

// label is the owner, stamped with this process, as a sandbox carries it.
func (o Owner) label() string {
	o.PID, o.Started, o.Host = os.Getpid(), "", thisHost()
	if stat := statOf(o.PID); stat.PID != 0 {
		o.Started = strconv.FormatUint(stat.Starttime, 10)
	}
	text, _ := json.Marshal(o) // strings and integers always encode
	return string(text)
}

func parseOwner(label string) (Owner, bool) {
	var owner Owner
	err := json.Unmarshal([]byte(label), &owner)
	return owner, err == nil && owner.PID > 0
}

func thisHost() string {
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return strings.TrimSpace(name + " " + namespace)
}
