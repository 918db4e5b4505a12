# Tests of prometheus-rules.yml, for `promtool test rules`. In each, the instance "bad" has the fault, and "good" comes near it.
rule_files: [prometheus-rules.yml]
evaluation_interval: 1m
tests:
  - name: HeddleDaemonDown
    interval: 1m
    input_series:
      - series: 'up{job="heddle",instance="bad"}'
        values: 0x60
      - series: 'up{job="heddle",instance="good"}'
        values: 1 0 0 1x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleDaemonDown",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleDaemonDown",alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleFileDescriptorsRunningOut
    interval: 1m
    input_series:
      - series: 'process_open_fds{job="heddle",instance="bad"}'
        values: 900x60
      - series: 'process_max_fds{job="heddle",instance="bad"}'
        values: 1000x60
      - series: 'process_open_fds{job="heddle",instance="good"}'
        values: 700x60
      - series: 'process_max_fds{job="heddle",instance="good"}'
        values: 1000x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleFileDescriptorsRunningOut",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleFileDescriptorsRunningOut",alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleRPCInternalErrors
    interval: 1m
    input_series:
      - series: 'heddle_rpc_errors_total{job="heddle",instance="bad",method="allocate",cause="internal"}'
        values: 0+1x60
      - series: 'heddle_rpc_errors_total{job="heddle",instance="bad",method="allocate",cause="refused"}'
        values: 0x60
      - series: 'heddle_rpc_errors_total{job="heddle",instance="good",method="allocate",cause="internal"}'
        values: 0 1x60
      - series: 'heddle_rpc_errors_total{job="heddle",instance="good",method="allocate",cause="refused"}'
        values: 0+9x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleRPCInternalErrors",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleRPCInternalErrors",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleRPCOverloaded
    interval: 1m
    input_series:
      - series: 'heddle_rpc_rejected_total{job="heddle",instance="bad",cause="busy"}'
        values: 0+1x60
      - series: 'heddle_rpc_rejected_total{job="heddle",instance="bad",cause="bad_call"}'
        values: 0x60
      - series: 'heddle_rpc_rejected_total{job="heddle",instance="good",cause="busy"}'
        values: 0 1x60
      - series: 'heddle_rpc_rejected_total{job="heddle",instance="good",cause="bad_call"}'
        values: 0+9x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleRPCOverloaded",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleRPCOverloaded",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleFrequentFailovers
    interval: 1m
    input_series:
      - series: 'heddle_resourcemanager_active{job="heddle",instance="bad"}'
        values: 1 0 1 0x60
      - series: 'heddle_resourcemanager_active{job="heddle",instance="good"}'
        values: 0 1x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleFrequentFailovers",alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleFrequentFailovers",alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleStoreFailing
    interval: 1m
    input_series:
      - series: 'heddle_store_commit_failures_total{job="heddle",instance="bad"}'
        values: 0 0 0+1x60
      - series: 'heddle_store_commit_failures_total{job="heddle",instance="good"}'
        values: 7x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleStoreFailing",alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleStoreFailing",alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleStoreSlow
    interval: 1m
    input_series:
      - series: 'heddle_store_commit_duration_seconds_bucket{job="heddle",instance="bad",le="1"}'
        values: 0+90x60
      - series: 'heddle_store_commit_duration_seconds_bucket{job="heddle",instance="bad",le="3"}'
        values: 0+100x60
      - series: 'heddle_store_commit_duration_seconds_bucket{job="heddle",instance="bad",le="+Inf"}'
        values: 0+100x60
      - series: 'heddle_store_commit_duration_seconds_bucket{job="heddle",instance="good",le="1"}'
        values: 0+1000x60
      - series: 'heddle_store_commit_duration_seconds_bucket{job="heddle",instance="good",le="3"}'
        values: 0+1001x60
      - series: 'heddle_store_commit_duration_seconds_bucket{job="heddle",instance="good",le="+Inf"}'
        values: 0+1001x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleStoreSlow",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleStoreSlow",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleSchedulerSaturated
    interval: 1m
    input_series:
      - series: 'heddle_scheduler_turn_duration_seconds_sum{job="heddle",instance="bad"}'
        values: 0+58x60
      - series: 'heddle_scheduler_turn_duration_seconds_sum{job="heddle",instance="good"}'
        values: 0+50x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleSchedulerSaturated",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleSchedulerSaturated",alertstate="firing"})
        eval_time: 17m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleHeartbeatsSlow
    interval: 1m
    input_series:
      - series: 'heddle_rpc_duration_seconds_bucket{job="heddle",instance="bad",method="allocate",le="1"}'
        values: 0+90x60
      - series: 'heddle_rpc_duration_seconds_bucket{job="heddle",instance="bad",method="allocate",le="3"}'
        values: 0+100x60
      - series: 'heddle_rpc_duration_seconds_bucket{job="heddle",instance="bad",method="allocate",le="+Inf"}'
        values: 0+100x60
      - series: 'heddle_rpc_duration_seconds_bucket{job="heddle",instance="good",method="allocate",le="1"}'
        values: 0+1000x60
      - series: 'heddle_rpc_duration_seconds_bucket{job="heddle",instance="good",method="allocate",le="3"}'
        values: 0+1001x60
      - series: 'heddle_rpc_duration_seconds_bucket{job="heddle",instance="good",method="allocate",le="+Inf"}'
        values: 0+1001x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleHeartbeatsSlow",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleHeartbeatsSlow",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleAMLaunchesFailing
    interval: 1m
    input_series:
      - series: 'heddle_am_launch_failures_total{job="heddle",instance="bad"}'
        values: 0+6x60
      - series: 'heddle_am_launch_duration_seconds_count{job="heddle",instance="bad"}'
        values: 0+10x60
      - series: 'heddle_am_launch_failures_total{job="heddle",instance="good"}'
        values: 0+1x60
      - series: 'heddle_am_launch_duration_seconds_count{job="heddle",instance="good"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleAMLaunchesFailing",alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleAMLaunchesFailing",alertstate="firing"})
        eval_time: 22m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleNodesUnhealthy
    interval: 1m
    input_series:
      - series: 'heddle_nodes{job="heddle",instance="bad",state="unhealthy"}'
        values: 2x60
      - series: 'heddle_nodes{job="heddle",instance="bad",state="running"}'
        values: 8x60
      - series: 'heddle_nodes{job="heddle",instance="good",state="unhealthy"}'
        values: 0x60
      - series: 'heddle_nodes{job="heddle",instance="good",state="running"}'
        values: 10x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleNodesUnhealthy",alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleNodesUnhealthy",alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleNodesStale
    interval: 1m
    input_series:
      - series: 'heddle_nodes_stale{job="heddle",instance="bad"}'
        values: 1x60
      - series: 'heddle_nodes_stale{job="heddle",instance="good"}'
        values: 1 1 0 1 1 1 1 0x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleNodesStale",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleNodesStale",alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleNodesLost
    interval: 1m
    input_series:
      - series: 'heddle_nodes{job="heddle",instance="bad",state="lost"}'
        values: 1 1 1 2x60
      - series: 'heddle_nodes{job="heddle",instance="good",state="lost"}'
        values: 3 3 2x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleNodesLost",alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleNodesLost",alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleApplicationNotStarting
    interval: 1m
    input_series:
      - series: 'heddle_queue_longest_am_wait_seconds{job="heddle",instance="bad",queue="root.etl"}'
        values: 0+60x60
      - series: 'heddle_queue_longest_am_wait_seconds{job="heddle",instance="good",queue="root.etl"}'
        values: 600x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleApplicationNotStarting",alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleApplicationNotStarting",alertstate="firing"})
        eval_time: 31m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleQueueStarved
    interval: 1m
    input_series:
      - series: 'heddle_queue_memory_bytes{job="heddle",instance="bad",queue="root.etl",state="allocated"}'
        values: 25x60
      - series: 'heddle_queue_memory_bytes{job="heddle",instance="bad",queue="root.etl",state="guaranteed"}'
        values: 100x60
      - series: 'heddle_queue_waited_seconds_total{job="heddle",instance="bad",queue="root.etl",reason="CLUSTER_FULL"}'
        values: 0+60x60
      - series: 'heddle_queue_memory_bytes{job="heddle",instance="good",queue="root.etl",state="allocated"}'
        values: 100x60
      - series: 'heddle_queue_memory_bytes{job="heddle",instance="good",queue="root.etl",state="guaranteed"}'
        values: 100x60
      - series: 'heddle_queue_waited_seconds_total{job="heddle",instance="good",queue="root.etl",reason="CLUSTER_FULL"}'
        values: 0+60x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleQueueStarved",alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleQueueStarved",alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleRequestCannotFit
    interval: 1m
    input_series:
      - series: 'heddle_queue_waited_seconds_total{job="heddle",instance="bad",queue="root.etl",reason="GANG_TOO_LARGE"}'
        values: 0+60x60
      - series: 'heddle_queue_waited_seconds_total{job="heddle",instance="bad",queue="root.etl",reason="USER_LIMIT"}'
        values: 0x60
      - series: 'heddle_queue_waited_seconds_total{job="heddle",instance="good",queue="root.etl",reason="GANG_TOO_LARGE"}'
        values: 0 60x60
      - series: 'heddle_queue_waited_seconds_total{job="heddle",instance="good",queue="root.etl",reason="USER_LIMIT"}'
        values: 0+60x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleRequestCannotFit",alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleRequestCannotFit",alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleNodeCannotReachResourceManager
    interval: 1m
    input_series:
      - series: 'heddle_node_heartbeat_failures_total{job="heddle",instance="bad"}'
        values: 0+6x60
      - series: 'heddle_node_heartbeat_duration_seconds_count{job="heddle",instance="bad"}'
        values: 0+10x60
      - series: 'heddle_node_heartbeat_failures_total{job="heddle",instance="good"}'
        values: 0+1x60
      - series: 'heddle_node_heartbeat_duration_seconds_count{job="heddle",instance="good"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleNodeCannotReachResourceManager",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleNodeCannotReachResourceManager",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleLocalizationFailing
    interval: 1m
    input_series:
      - series: 'heddle_node_localization_failures_total{job="heddle",instance="bad"}'
        values: 0+6x60
      - series: 'heddle_node_localization_duration_seconds_count{job="heddle",instance="bad"}'
        values: 0+10x60
      - series: 'heddle_node_localization_failures_total{job="heddle",instance="good"}'
        values: 0+1x60
      - series: 'heddle_node_localization_duration_seconds_count{job="heddle",instance="good"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleLocalizationFailing",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleLocalizationFailing",alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleLaunchesFailing
    interval: 1m
    input_series:
      - series: 'heddle_node_launch_failures_total{job="heddle",instance="bad"}'
        values: 0+6x60
      - series: 'heddle_node_launch_duration_seconds_count{job="heddle",instance="bad"}'
        values: 0+10x60
      - series: 'heddle_node_launch_failures_total{job="heddle",instance="good"}'
        values: 0+1x60
      - series: 'heddle_node_launch_duration_seconds_count{job="heddle",instance="good"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleLaunchesFailing",alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleLaunchesFailing",alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleJournalFailing
    interval: 1m
    input_series:
      - series: 'heddle_node_journal_write_failures_total{job="heddle",instance="bad"}'
        values: 0 0 0+1x60
      - series: 'heddle_node_journal_write_failures_total{job="heddle",instance="good"}'
        values: 7x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleJournalFailing",alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleJournalFailing",alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleLogAggregationFailing
    interval: 1m
    input_series:
      - series: 'heddle_node_log_aggregation_failures_total{job="heddle",instance="bad"}'
        values: 0+1x60
      - series: 'heddle_node_log_aggregation_failures_total{job="heddle",instance="good"}'
        values: 0 1x60
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="HeddleLogAggregationFailing",alertstate="firing"})
        eval_time: 44m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="HeddleLogAggregationFailing",alertstate="firing"})
        eval_time: 47m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]

  - name: HeddleNoActiveResourceManager
    interval: 1m
    input_series:
      - series: 'up{job="heddle-standbys-resourcemanager",instance="rm1"}'
        values: 1x9
      - series: 'heddle_resourcemanager_active{job="heddle-standbys-resourcemanager",instance="rm1"}'
        values: 0x9
      - series: 'up{job="heddle-standbys-resourcemanager",instance="rm2"}'
        values: 1x9
      - series: 'heddle_resourcemanager_active{job="heddle-standbys-resourcemanager",instance="rm2"}'
        values: 0x9
      - series: 'up{job="heddle-down-resourcemanager",instance="rm1"}'
        values: 0x9
      - series: 'up{job="heddle-good-resourcemanager",instance="rm1"}'
        values: 0x9
      - series: 'up{job="heddle-good-resourcemanager",instance="rm2"}'
        values: 1x9
      - series: 'heddle_resourcemanager_active{job="heddle-good-resourcemanager",instance="rm2"}'
        values: 0 1x9
    alert_rule_test:
      - {alertname: HeddleNoActiveResourceManager, eval_time: 1m, exp_alerts: []}
      - alertname: HeddleNoActiveResourceManager
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: heddle-standbys-resourcemanager, severity: critical}
            exp_annotations:
              summary: heddle-standbys-resourcemanager has no active ResourceManager that answers.
              description: Containers go on, but nothing is scheduled. Check the ResourceManagers' logs, and ZooKeeper.
          - exp_labels: {job: heddle-down-resourcemanager, severity: critical}
            exp_annotations:
              summary: heddle-down-resourcemanager has no active ResourceManager that answers.
              description: Containers go on, but nothing is scheduled. Check the ResourceManagers' logs, and ZooKeeper.
