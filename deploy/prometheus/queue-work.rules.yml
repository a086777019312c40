# Alerts on the metrics of `queue-ctl serve`. Name this file under rule_files in prometheus.yml.
groups:
  - name: queue-work
    rules:
      - alert: QueueWorkNoWorker
        # Laravel's own workers are not counted, so leave out the queues that only they serve.
        expr: >
          sum without (state) (queue_work_jobs{state!="failed"}) > 0
          and queue_work_queue_workers == 0 and queue_work_queue_paused == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Queue {{ $labels.queue }} has {{ $value }} jobs and no worker.

      - alert: QueueWorkLongWait
        expr: queue_work_oldest_wait_seconds > 300 and queue_work_queue_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The next job of {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.

      - alert: QueueWorkJobsFailing
        expr: >
          sum without (outcome) (rate(queue_work_attempts_total{outcome="failed"}[10m]))
          / sum without (outcome) (rate(queue_work_attempts_total{outcome=~"done|failed"}[10m]))
          > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the jobs of {{ $labels.queue }} fail.'

      - alert: QueueWorkRedisNearlyFull
        expr: queue_work_redis_used_memory_bytes / (queue_work_redis_max_memory_bytes > 0) >= 0.9
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis at {{ $labels.server }} is {{ $value | humanizePercentage }} full.

      - alert: QueueWorkTaskLate
        expr: queue_work_task_late_seconds > 60
        labels: {severity: warning}
        annotations:
          summary: Task {{ $labels.task }} is {{ $value | humanizeDuration }} late.

      - alert: QueueWorkTaskMissed
        # A task has no series while its scheduler is away, so the count is compared across the gap.
        expr: >
          queue_work_task_runs_total{outcome="missed"}
          > last_over_time(queue_work_task_runs_total{outcome="missed"}[1d] offset 15m)
        labels: {severity: warning}
        annotations:
          summary: Task {{ $labels.task }} has missed a run.

      - alert: QueueWorkTaskFailing
        expr: queue_work_task_failing == 1 and queue_work_task_paused == 0
        labels: {severity: warning}
        annotations:
          summary: The last run of task {{ $labels.task }} failed.

      - alert: QueueWorkNoScheduler
        expr: queue_work_tasks == 0 and max_over_time(queue_work_tasks[7d]) > 0
        labels: {severity: critical}
        annotations:
          summary: No scheduler is running.

      - alert: QueueWorkAppStoreAway
        expr: queue_work_app_store_away == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The Laravel application's failed jobs cannot be read.

      - alert: QueueWorkDown
        expr: up{job="queue-work"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: queue-ctl serve at {{ $labels.instance }} or its Redis does not answer.
