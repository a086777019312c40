# For `promtool test rules`. Each case has series that must fire and similar ones that must not.
rule_files: [../../../deploy/prometheus/queue-work.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'queue_work_jobs{queue="left",state="delayed"}', values: 3x20}
      - {series: 'queue_work_jobs{queue="left",state="failed"}', values: 9x20}
      - {series: 'queue_work_jobs{queue="served",state="ready"}', values: 3x20}
      - {series: 'queue_work_jobs{queue="paused",state="ready"}', values: 3x20}
      - {series: 'queue_work_jobs{queue="spent",state="failed"}', values: 3x20}
      - {series: 'queue_work_queue_workers{queue="left"}', values: 0x20}
      - {series: 'queue_work_queue_workers{queue="served"}', values: 1x20}
      - {series: 'queue_work_queue_workers{queue="paused"}', values: 0x20}
      - {series: 'queue_work_queue_workers{queue="spent"}', values: 0x20}
      - {series: 'queue_work_queue_paused{queue="left"}', values: 0x20}
      - {series: 'queue_work_queue_paused{queue="served"}', values: 0x20}
      - {series: 'queue_work_queue_paused{queue="paused"}', values: 1x20}
      - {series: 'queue_work_queue_paused{queue="spent"}', values: 0x20}
      - {series: 'queue_work_oldest_wait_seconds{queue="left"}', values: 10x20}
      - {series: 'queue_work_oldest_wait_seconds{queue="served"}', values: 600x20}
      - {series: 'queue_work_oldest_wait_seconds{queue="paused"}', values: 600x20}
      - {series: 'queue_work_attempts_total{queue="served",outcome="done"}', values: 0+90x20}
      - {series: 'queue_work_attempts_total{queue="served",outcome="failed"}', values: 0+10x20}
      - {series: 'queue_work_attempts_total{queue="spent",outcome="done"}', values: 0+99x20}
      - {series: 'queue_work_attempts_total{queue="spent",outcome="failed"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: QueueWorkNoWorker}
      - eval_time: 3m
        alertname: QueueWorkNoWorker
        exp_alerts:
          - exp_labels: {queue: left, severity: critical}
            exp_annotations: {summary: Queue left has 3 jobs and no worker.}
      - eval_time: 6m
        alertname: QueueWorkLongWait
        exp_alerts:
          - exp_labels: {queue: served, severity: warning}
            exp_annotations: {summary: The next job of served has waited 10m 0s.}
      - eval_time: 15m
        alertname: QueueWorkJobsFailing
        exp_alerts:
          - exp_labels: {queue: served, severity: warning}
            exp_annotations: {summary: 10% of the jobs of served fail.}

  - interval: 1m
    input_series:
      - {series: 'queue_work_redis_used_memory_bytes{server="full"}', values: 95x9}
      - {series: 'queue_work_redis_max_memory_bytes{server="full"}', values: 100x9}
      - {series: 'queue_work_redis_used_memory_bytes{server="roomy"}', values: 50x9}
      - {series: 'queue_work_redis_max_memory_bytes{server="roomy"}', values: 100x9}
      - {series: 'queue_work_redis_used_memory_bytes{server="unlimited"}', values: 95x9}
      - {series: 'queue_work_redis_max_memory_bytes{server="unlimited"}', values: 0x9}
      - {series: queue_work_app_store_away, values: 1x9}
      - {series: 'up{job="queue-work",instance="web:8377"}', values: 0x9}
      - {series: 'up{job="other",instance="web:9100"}', values: 0x9}
      - {series: queue_work_tasks, values: 0x9}
    alert_rule_test:
      - eval_time: 3m
        alertname: QueueWorkRedisNearlyFull
        exp_alerts:
          - exp_labels: {server: full, severity: critical}
            exp_annotations: {summary: Redis at full is 95% full.}
      - eval_time: 6m
        alertname: QueueWorkAppStoreAway
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The Laravel application's failed jobs cannot be read.}
      - eval_time: 3m
        alertname: QueueWorkDown
        exp_alerts:
          - exp_labels: {job: queue-work, instance: "web:8377", severity: critical}
            exp_annotations: {summary: "queue-ctl serve at web:8377 or its Redis does not answer."}
      - {eval_time: 9m, alertname: QueueWorkNoScheduler}

  # The scheduler is away from minute 20 to minute 60, and then records what it has missed.
  - interval: 1m
    input_series:
      - {series: queue_work_tasks, values: 2x19 0x39 2x30}
      - {series: 'queue_work_task_late_seconds{task="backup"}', values: 0x17 30 90 stale}
      - {series: 'queue_work_task_runs_total{task="backup",outcome="missed"}', values: 0x19 _x40 1x30}
      - {series: 'queue_work_task_runs_total{task="yearly",outcome="missed"}', values: 4x19 _x40 4x30}
      - {series: 'queue_work_task_failing{task="backup"}', values: 1x19}
      - {series: 'queue_work_task_paused{task="backup"}', values: 0x19}
      - {series: 'queue_work_task_failing{task="yearly"}', values: 1x19}
      - {series: 'queue_work_task_paused{task="yearly"}', values: 1x19}
    alert_rule_test:
      - eval_time: 5m
        alertname: QueueWorkTaskFailing
        exp_alerts:
          - exp_labels: {task: backup, severity: warning}
            exp_annotations: {summary: The last run of task backup failed.}
      - {eval_time: 18m, alertname: QueueWorkTaskLate}
      - eval_time: 19m
        alertname: QueueWorkTaskLate
        exp_alerts:
          - exp_labels: {task: backup, severity: warning}
            exp_annotations: {summary: Task backup is 1m 30s late.}
      - eval_time: 30m
        alertname: QueueWorkNoScheduler
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No scheduler is running.}
      - eval_time: 61m
        alertname: QueueWorkTaskMissed
        exp_alerts:
          - exp_labels: {task: backup, outcome: missed, severity: warning}
            exp_annotations: {summary: Task backup has missed a run.}
      - {eval_time: 80m, alertname: QueueWorkTaskMissed}
