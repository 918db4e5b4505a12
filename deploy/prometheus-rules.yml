# Alert rules for Prometheus. They expect one job for each cluster's ResourceManagers, whose name starts with "heddle" and ends
# with "resourcemanager", and one for its nodes, whose name starts with "heddle". See docs/monitoring.md.
groups:
  - name: heddle-daemons
    rules:
      - alert: HeddleDaemonDown
        expr: up{job=~"heddle.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer /metrics."
          description: "Check that it runs, and that Prometheus is in heddle.security.trusted-networks."

      - alert: HeddleFileDescriptorsRunningOut
        expr: process_open_fds{job=~"heddle.*"} / process_max_fds > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used over 80% of its file descriptors."
          description: "Raise LimitNOFILE in its unit, or find the peer that holds the connections."

      - alert: HeddleRPCInternalErrors
        expr: sum by (job, instance, method) (rate(heddle_rpc_errors_total{cause="internal"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps failing {{ $labels.method }} through a fault of its own."
          description: "The callers' errors and the daemon's log have the cause."

      - alert: HeddleRPCOverloaded
        expr: rate(heddle_rpc_rejected_total{cause="busy"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is turning away calls or connections at a port's limit."
          description: "Look for a client that floods it. docs/limits.md has the limits."

  - name: heddle-resourcemanager
    rules:
      - alert: HeddleNoActiveResourceManager
        expr: |
          max by (job) (heddle_resourcemanager_active) == 0
          or max by (job) (up{job=~"heddle.*resourcemanager"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no active ResourceManager that answers."
          description: "Containers go on, but nothing is scheduled. Check the ResourceManagers' logs, and ZooKeeper."

      - alert: HeddleFrequentFailovers
        expr: changes(heddle_resourcemanager_active[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has changed between active and standby more than twice in 30 minutes."
          description: "Its log says why it lost the lead. Check ZooKeeper and the state directory."

      - alert: HeddleStoreFailing
        expr: rate(heddle_store_commit_failures_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has failed to write its state."
          description: "Submissions are refused while that lasts. Check the disk of heddle.resourcemanager.state-dir."

      - alert: HeddleStoreSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(heddle_store_commit_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the commits of {{ $labels.instance }} take more than a second."
          description: "Submissions and launches of ApplicationMasters wait for them. Check its disk, and with failover ZooKeeper."

      - alert: HeddleSchedulerSaturated
        expr: rate(heddle_scheduler_turn_duration_seconds_sum[5m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The event loop of {{ $labels.instance }} is busy over 90% of the time."
          description: "See which RPC method is called most, and whether the machine is short of CPU."

      - alert: HeddleHeartbeatsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, method, le) (
            rate(heddle_rpc_duration_seconds_bucket{method=~"allocate|nodeHeartbeat"}[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the {{ $labels.method }} calls to {{ $labels.instance }} take more than a second."
          description: "Check the load of its event loop, and of its machine."

      - alert: HeddleAMLaunchesFailing
        expr: rate(heddle_am_launch_failures_total[15m]) / rate(heddle_am_launch_duration_seconds_count[15m]) > 0.2
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Over 20% of the launches of ApplicationMasters by {{ $labels.instance }} fail."
          description: "The attempts' diagnostics name the node and the cause."

      - alert: HeddleNodesUnhealthy
        expr: heddle_nodes{state="unhealthy"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has unhealthy nodes: {{ $value }}."
          description: "The page /cluster/nodes/unhealthy has their health reports."

      - alert: HeddleNodesStale
        expr: heddle_nodes_stale > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has nodes that miss their heartbeats, and get no containers: {{ $value }}."
          description: "The ResourceManager's log names them."

      - alert: HeddleNodesLost
        expr: heddle_nodes{state="lost"} > min_over_time(heddle_nodes{state="lost"}[30m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has lost nodes in the last 30 minutes."
          description: "heddle node -list -states LOST names them."

  - name: heddle-queues
    rules:
      - alert: HeddleApplicationNotStarting
        expr: heddle_queue_longest_am_wait_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "An application in {{ $labels.queue }} has waited over 30 minutes to start."
          description: "heddle why gives the cause and the setting."

      - alert: HeddleQueueStarved
        expr: |
          heddle_queue_memory_bytes{state="allocated"} < ignoring (state) 0.5 * heddle_queue_memory_bytes{state="guaranteed"}
          and on (job, instance, queue) rate(heddle_queue_waited_seconds_total{reason="CLUSTER_FULL"}[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} waits in a full cluster with less than half of its guaranteed memory."
          description: "heddle why names the queues that hold it, and the setting that takes it back."

      - alert: HeddleRequestCannotFit
        expr: rate(heddle_queue_waited_seconds_total{reason=~"NO_NODE_LARGE_ENOUGH|NO_NODE_IN_PARTITION|GANG_TOO_LARGE"}[5m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "An application in {{ $labels.queue }} asks for what no node or partition can give: {{ $labels.reason }}."
          description: "heddle why says what would fit."

  - name: heddle-nodemanager
    rules:
      - alert: HeddleNodeCannotReachResourceManager
        expr: rate(heddle_node_heartbeat_failures_total[5m]) / rate(heddle_node_heartbeat_duration_seconds_count[5m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most heartbeats of {{ $labels.instance }} fail."
          description: "Its log has the error."

      - alert: HeddleLocalizationFailing
        expr: |
          increase(heddle_node_localization_failures_total[15m]) > 5
          and rate(heddle_node_localization_failures_total[15m]) / rate(heddle_node_localization_duration_seconds_count[15m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most localizations on {{ $labels.instance }} fail."
          description: "The containers' diagnostics name the file or image. Check the node's disks, and its access to storage."

      - alert: HeddleLaunchesFailing
        expr: |
          increase(heddle_node_launch_failures_total[15m]) > 5
          and rate(heddle_node_launch_failures_total[15m]) / rate(heddle_node_launch_duration_seconds_count[15m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most containers on {{ $labels.instance }} cannot be started."
          description: "Their diagnostics have the cause."

      - alert: HeddleJournalFailing
        expr: rate(heddle_node_journal_write_failures_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has failed to write its journal."
          description: "It starts no containers while that lasts. Check the disk of yarn.nodemanager.recovery.dir."

      - alert: HeddleLogAggregationFailing
        expr: rate(heddle_node_log_aggregation_failures_total[30m]) > 0
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to aggregate logs, which stay on its disks."
          description: "Its log has the error. Check yarn.nodemanager.remote-app-log-dir."
