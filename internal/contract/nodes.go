package contract

import "time"

// Role is the kind of step that a node does.
type Role string

// The roles.
const (
	RoleSandbox   Role = "sandbox"
	RoleInference Role = "inference"
)

// NodeState says whether a node gets work.
type NodeState string

// The states of a node. Only a ready one takes new attempts.
const (
	NodeReady NodeState = "ready"
	// NodeUnfit answers, but cannot do its role; its Problem says why.
	NodeUnfit    NodeState = "unfit"
	NodeDraining NodeState = "draining"
	NodeDrained  NodeState = "drained"
	NodeDown     NodeState = "down"
	NodeRevoked  NodeState = "revoked"
)

// Node is a machine of a cluster, as `hydra cluster status`, the API and the metrics show it.
type Node struct {
	Name     string    `json:"name"`
	Role     Role      `json:"role"`
	Healthy  bool      `json:"healthy"`
	State    NodeState `json:"state"`
	Version  string    `json:"version,omitempty"`
	Address  string    `json:"address,omitempty"`
	LastSeen time.Time `json:"last_seen,omitzero"`
	Telemetry
}

// Telemetry is what a node says of itself with each heartbeat.
type Telemetry struct {
	Problem string `json:"problem,omitempty"`
	// Load counts the attempts on the node. Capacity is zero on an inference node, whose model server queues calls.
	Load     int `json:"load"`
	Capacity int `json:"capacity"`
	// Model is the one last called, or the node's default. VRAM is zero where the server does not tell it.
	Model     string         `json:"model,omitempty"`
	VRAM      int64          `json:"vram_bytes"`
	Sandboxes []SandboxUsage `json:"sandboxes"`
}

// SandboxUsage is what one sandbox uses. A CPU of 100 is one whole core; disk I/O counts from its start.
type SandboxUsage struct {
	ID          string  `json:"id"`
	Run         string  `json:"run"`
	CPU         float64 `json:"cpu_percent"`
	Memory      int64   `json:"memory_bytes"`
	DiskRead    int64   `json:"disk_read_bytes"`
	DiskWritten int64   `json:"disk_written_bytes"`
}

// A node reports how it stands with each heartbeat, and is listed as down when it has missed three.
const (
	HeartbeatInterval = 5 * time.Second
	HeartbeatTimeout  = 3 * HeartbeatInterval
)

// RoleQueue is the task queue that the nodes of a role share. A node polls it only while it has room.
func RoleQueue(role Role) string { return "hydra-role-" + string(role) }

// NodeQueue is a node's own task queue.
func NodeQueue(node string) string { return "hydra-node-" + node }

// Seat is an attempt's place on a node. The zero Seat is none.
type Seat struct {
	Node string `json:"node"`
	ID   string `json:"id"`
}

// ClaimInput asks for a seat. An inference node gives one only if it can call the models in Settings.
type ClaimInput struct {
	Settings *Settings `json:"settings,omitempty"`
}

// ClaimResult is the seat, and from an inference node what it found out about the models.
type ClaimResult struct {
	Seat   Seat        `json:"seat"`
	Choice ModelChoice `json:"choice,omitzero"`
}

// ModelChoice is a run's model and cost budget once the defaults are filled in, with the facts of each model.
type ModelChoice struct {
	Model   string                `json:"model"`
	Cost    float64               `json:"cost_usd"`
	Facts   map[string]ModelFacts `json:"facts"`
	Samples Sampling              `json:"samples,omitempty"`
}

// SettleInput gives the coordinator what only nodes can find out.
type SettleInput struct {
	Choice  ModelChoice `json:"choice"`
	Sandbox string      `json:"sandbox"`
	Layer   []string    `json:"layer,omitempty"`
}
