# The embedded engine's tuning, which trades the defaults of a large cluster for the latency of a single step.
history.transferProcessorMaxPollRPS: [{ value: 1000 }]
history.timerProcessorMaxPollRPS: [{ value: 1000 }]
history.timerProcessorMaxTimeShift: [{ value: 10ms }]
system.enableActivityEagerExecution: [{ value: true }]
# With one partition, a role's queue deals attempts out to its nodes in turn.
matching.numTaskqueueReadPartitions: [{ value: 1 }]
matching.numTaskqueueWritePartitions: [{ value: 1 }]
