package mesh

import (
	"github.com/prometheus/client_golang/prometheus"

	"hydranet/internal/contract"
)

// NodeMetrics shows the nodes to Prometheus, as they stand at each scrape.
type NodeMetrics func() ([]contract.Node, error)

var (
	nodeLabels    = []string{"node", "role"}
	sandboxLabels = []string{"node", "sandbox", "run"}

	nodeInfo     = prometheus.NewDesc("hydra_node_info", "Always 1; the labels say how a node stands.", []string{"node", "role", "state", "version", "model"}, nil)
	nodeHealthy  = prometheus.NewDesc("hydra_node_healthy", "1 if the node keeps its heartbeat and can do its role.", nodeLabels, nil)
	nodeLoad     = prometheus.NewDesc("hydra_node_load", "Attempts on the node.", nodeLabels, nil)
	nodeCapacity = prometheus.NewDesc("hydra_node_capacity", "Attempts that the node takes; 0 for no limit.", nodeLabels, nil)
	nodeVRAM     = prometheus.NewDesc("hydra_node_vram_bytes", "Video memory that the node's model takes.", nodeLabels, nil)

	sandboxCPU     = prometheus.NewDesc("hydra_sandbox_cpu_percent", "Processor use; 100 is one core.", sandboxLabels, nil)
	sandboxMemory  = prometheus.NewDesc("hydra_sandbox_memory_bytes", "Memory in use.", sandboxLabels, nil)
	sandboxRead    = prometheus.NewDesc("hydra_sandbox_disk_read_bytes_total", "Bytes read from disk.", sandboxLabels, nil)
	sandboxWritten = prometheus.NewDesc("hydra_sandbox_disk_written_bytes_total", "Bytes written to disk.", sandboxLabels, nil)
)

// Describe implements prometheus.Collector, as an unchecked one.
func (NodeMetrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (list NodeMetrics) Collect(out chan<- prometheus.Metric) {
	nodes, err := list()
	if err != nil {
		out <- prometheus.NewInvalidMetric(nodeInfo, err)
	}
	for _, n := range nodes {
		var healthy float64
		if n.Healthy {
			healthy = 1
		}
		out <- prometheus.MustNewConstMetric(nodeInfo, prometheus.GaugeValue, 1, n.Name, string(n.Role), string(n.State), n.Version, n.Model)
		for desc, value := range map[*prometheus.Desc]float64{nodeHealthy: healthy, nodeLoad: float64(n.Load), nodeCapacity: float64(n.Capacity), nodeVRAM: float64(n.VRAM)} {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, n.Name, string(n.Role))
		}
		for _, u := range n.Sandboxes {
			out <- prometheus.MustNewConstMetric(sandboxCPU, prometheus.GaugeValue, u.CPU, n.Name, u.ID, u.Run)
			out <- prometheus.MustNewConstMetric(sandboxMemory, prometheus.GaugeValue, float64(u.Memory), n.Name, u.ID, u.Run)
			out <- prometheus.MustNewConstMetric(sandboxRead, prometheus.CounterValue, float64(u.DiskRead), n.Name, u.ID, u.Run)
			out <- prometheus.MustNewConstMetric(sandboxWritten, prometheus.CounterValue, float64(u.DiskWritten), n.Name, u.ID, u.Run)
		}
	}
}
