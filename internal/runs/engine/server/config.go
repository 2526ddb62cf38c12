package server

import (
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/primitives"

	"hydranet/internal/runs/engine"
)

const (
	loopback    = "127.0.0.1"
	clusterName = "hydra"
)

// tuning trades the defaults of a large cluster for the latency of a single step.
var tuning = dynamicconfig.StaticClient{
	dynamicconfig.TransferProcessorMaxPollRPS.Key():         1000,
	dynamicconfig.TimerProcessorMaxPollRPS.Key():            1000,
	dynamicconfig.TimerProcessorMaxTimeShift.Key():          10 * time.Millisecond,
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
	dynamicconfig.EnableActivityEagerExecution.Key():        true,
	// An idle queue need not write its position down, and the one namespace never changes.
	dynamicconfig.MatchingUpdateAckInterval.Key():     10 * time.Minute,
	dynamicconfig.NamespaceCacheRefreshInterval.Key(): time.Minute,
	// Each run has queues of its own, and nothing here reads their backlog. The first must not be 0: the server's loop
	// for it then spins, and eats all memory, once an idle queue is unloaded.
	dynamicconfig.MatchingEphemeralDataUpdateInterval.Key(): time.Hour,
	dynamicconfig.MatchingBacklogMetricsEmitInterval.Key():  time.Duration(0),
	// Every open run has a few polls, which are all that it costs while it waits.
	dynamicconfig.HistoryLongPollExpirationInterval.Key():                   time.Minute,
	dynamicconfig.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): 100_000,
	dynamicconfig.WorkflowIdReuseMinimalInterval.Key():                      time.Duration(0),
}

func configure(files engine.Files, database *config.SQL, ports map[primitives.ServiceName]int) *config.Config {
	frontend := address(ports[primitives.FrontendService])
	worker := files.Credentials(engine.Frontend, "client")
	c := &config.Config{
		Global: config.Global{
			Membership: config.Membership{BroadcastAddress: loopback},
			// The history and matching ports check no token, so every port demands a certificate.
			TLS: config.RootTLS{
				Frontend:     mutualTLS(files.Credentials(engine.Frontend, "server")),
				Internode:    mutualTLS(files.Credentials(engine.Internode, "server")),
				SystemWorker: config.WorkerTLS{CertFile: worker.Cert, KeyFile: worker.Key, Client: trusting(worker)},
			},
		},
		Persistence: config.Persistence{
			DefaultStore: "sqlite", VisibilityStore: "sqlite", NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{"sqlite": {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: frontend},
		Services:            map[string]config.Service{},
	}
	for service, port := range ports {
		c.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	return c
}

func mutualTLS(c engine.Credentials) config.GroupTLS {
	return config.GroupTLS{
		Server: config.ServerTLS{CertFile: c.Cert, KeyFile: c.Key, ClientCAFiles: []string{c.Authority}, RequireClientAuth: true},
		Client: trusting(c),
	}
}

func trusting(c engine.Credentials) config.ClientTLS {
	return config.ClientTLS{ServerName: engine.ServerName, RootCAFiles: []string{c.Authority}}
}
