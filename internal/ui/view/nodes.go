package view

import (
	"cmp"
	"fmt"
	"net"
	"time"

	"github.com/docker/go-units"

	"hydranet/internal/contract"
)

// Nodes lists a cluster's nodes, then their sandboxes, then what keeps any from working.
func Nodes(nodes []contract.Node) string {
	size := func(n int64) string { return units.BytesSize(float64(n)) }
	var sandboxes [][]any
	var problems string
	text := table("NODE\tROLE\tSTATE\tLOAD\tMODEL\tVRAM\tSEEN", nodes, func(n contract.Node) []any {
		load, vram, seen := fmt.Sprint(n.Load), "-", "never"
		if n.Capacity > 0 {
			load += fmt.Sprint("/", n.Capacity)
		}
		if n.VRAM > 0 {
			vram = size(n.VRAM)
		}
		if !n.LastSeen.IsZero() {
			seen = time.Since(n.LastSeen).Round(time.Second).String() + " ago"
		}
		for _, u := range n.Sandboxes {
			sandboxes = append(sandboxes, []any{u.ID, n.Name, u.Run, fmt.Sprintf("%.0f%%", u.CPU), size(u.Memory), size(u.DiskRead), size(u.DiskWritten)})
		}
		if n.Problem != "" {
			problems += "\n" + n.Name + ": " + n.Problem + "\n"
		}
		return []any{n.Name, n.Role, n.State, load, cmp.Or(n.Model, "-"), vram, seen}
	})
	if len(sandboxes) > 0 {
		text += "\n" + table("SANDBOX\tNODE\tRUN\tCPU\tMEMORY\tREAD\tWRITTEN", sandboxes, func(row []any) []any { return row })
	}
	return text + problems
}

// HowToJoin comes before the command that joins a node to a coordinator which listens at an address.
func HowToJoin(listen string) string {
	text := "While `hydra serve` runs here, it waits for nodes on " + listen + ".\n"
	if name, _, _ := net.SplitHostPort(listen); net.ParseIP(name).IsLoopback() {
		text += "Only this machine can reach that; for others, run `hydra cluster init --listen 0.0.0.0`.\n"
	}
	return text + "On each node, run this with --role sandbox or --role inference. Keep it secret: it admits any machine.\n"
}
