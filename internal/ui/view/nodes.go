package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/docker/go-units"

	"hydranet/internal/contract"
)

// Nodes prints a cluster's nodes, then their sandboxes, then what keeps any from working.
func Nodes(out io.Writer, nodes []contract.Node) error {
	size := func(n int64) string { return units.BytesSize(float64(n)) }
	var rows, sandboxes, problems strings.Builder
	for _, n := range nodes {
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
		fmt.Fprintf(&rows, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", n.Name, n.Role, n.State, load, Safe(cmp.Or(n.Model, "-")), vram, seen)
		for _, u := range n.Sandboxes {
			fmt.Fprintf(&sandboxes, "%s\t%s\t%s\t%.0f%%\t%s\t%s\t%s\n", Safe(u.ID), n.Name, Safe(u.Run), u.CPU, size(u.Memory), size(u.DiskRead), size(u.DiskWritten))
		}
		if n.Problem != "" {
			fmt.Fprintf(&problems, "\n%s: %s\n", n.Name, Safe(n.Problem))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "NODE\tROLE\tSTATE\tLOAD\tMODEL\tVRAM\tSEEN\n", rows.String())
	if sandboxes.Len() > 0 {
		fmt.Fprint(table, "\nSANDBOX\tNODE\tRUN\tCPU\tMEMORY\tREAD\tWRITTEN\n", sandboxes.String())
	}
	fmt.Fprint(table, problems.String())
	return table.Flush()
}
