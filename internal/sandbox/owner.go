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
	stat, ok := readStat("/proc/" + strconv.Itoa(o.PID))
	return ok && o.Started != "" && (stat.state == "Z" || stat.started != o.Started)
}

// label is the owner, stamped with this process, as a sandbox carries it.
func (o Owner) label() string {
	stat, _ := readStat("/proc/self")
	o.PID, o.Started, o.Host = os.Getpid(), stat.started, thisHost()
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

// procStat is the part of /proc/PID/stat that matters here.
type procStat struct {
	state, started string
	parent         int
	threads        int
	residentPages  int64
	// ticks is the processor time, with that of the children that have been waited for.
	ticks int64
}

func readStat(dir string) (procStat, bool) {
	text, err := os.ReadFile(dir + "/stat")
	if err != nil {
		return procStat{}, false
	}
	// The command's name comes first and may hold anything, so count from its closing parenthesis.
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	if len(fields) < 22 {
		return procStat{}, false
	}
	stat := procStat{state: fields[0], started: fields[19]}
	stat.parent, _ = strconv.Atoi(fields[1])
	stat.threads, _ = strconv.Atoi(fields[17])
	stat.residentPages, _ = strconv.ParseInt(fields[21], 10, 64)
	for _, field := range fields[11:15] {
		ticks, _ := strconv.ParseInt(field, 10, 64)
		stat.ticks += ticks
	}
	return stat, true
}
