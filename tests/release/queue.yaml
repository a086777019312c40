# Every key that the first release documents. It is read as a Python string.Template.
redis: $url
prefix: "from-file:"
x-patient: &patient {tries: 3, timeout: 1m, grace: 30s}

pools:
  mail:
    <<: *patient
    queue: [mail, default]
    weights: [3, 1]
    concurrency: 2
    backoff: [100ms, 0.2]
    jobs: ./jobs
    allow-commands: yes
    memory: 1GB
    lease: 20s
    sleep: 100ms
    rest: 1ms
    name: postman
    force: on
    daemon: true
    drain: true
    log: worker.log
    json: true
    quiet: off
  video:
    queue: video
    resident: true
    handler: [sh, resident.sh]
    min-handlers: 0
    max-jobs: 100
    max-time: 1h
    memory: 512
    memory-kill: 2GB
    delay: 1
    stop-when-empty: true
  single: {queue: single, handler: ./note single "$$JOB_QUEUE", once: true}
  brief: {queue: brief, handler: [./note, brief], stop-when-empty-for: 100ms}
  shop: {laravel: ./laravel, php: php, connection: redis, queue: shop, stop-when-empty: true}

schedule:
  backup:
    at: [9am, "17:30"]
    days: weekdays
    timezone: Europe/Oslo
    between: 08:00-18:00
    unless-between: 12:00-13:00
    environments: [production, staging]
    when: "true"
    skip: ["false"]
    catch-up: 1h
    even-in-maintenance: true
    even-when-paused: true
    on-one-server: false
    without-overlapping: true
    background: false
    run: ../note backup "$$KIND in $${PWD##*/}"; echo saved
    dir: jobs
    env: {KIND: full}
    user: $user
    timeout: 1h
    memory: 1GB
    output: backup.out
    before: ../note before
    on-success: ../note on-success "$$TASK_STATUS"
    after: [../note, after]
    hook-timeout: 30s
  prune:
    cron: "0 30 2 L * *"
    timezone: "+05:30"
    run: [sh, -c, "echo full; exit 3"]
    append-output: prune.out
    on-failure: ./note on-failure "$$TASK_REASON"
  digest:
    every: 1w
    job: digest
    queue: mail
    data: {kind: daily, to: [1, 2]}
    delay: 100ms
    tries: 2
    backoff: [1, 5]
    timeout: 5m
    replicas: 0
    unique: true
    keep-result: 1h
    then: [archive]
    catch: alert
    finally: tidy
  reminder:
    at: "02:30"
    days: [1, 15, last]
    job: remind
    data: '{"as":"text"}'
    retry-until: 1h
    unique-key: reminder
