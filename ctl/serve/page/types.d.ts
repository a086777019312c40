// What the server answers, and what a view is. Only the type checker reads this file.

import { Content } from "./lib/dom.js";

export interface View {
  title: string;
  section: string;
  /** What the sidebar's search box starts from. */
  search?: Record<string, string>;
  /** Called before the first `render`, and then every few seconds and after each action. */
  load(overview: Overview, isStale: boolean): Promise<void>;
  render(overview: Overview): Content;
  close?(): void;
}

export interface Overview {
  now_ms: number;
  redis: string;
  prefix: string;
  is_read_only: boolean;
  is_down: boolean;
  workers: number;
  busy_workers: number;
  silent_workers: number;
  scheduler: "alive" | "missing" | "none";
  app_store: { state: "ok" | "counting" | "away"; error: string | null } | null;
  queues: Queue[];
}

export interface Queue {
  name: string;
  ready: number;
  delayed: number;
  reserved: number;
  lapsed: number;
  failed: number;
  app_failed: number;
  app_until: number | string | null;
  is_paused: boolean;
  rate_limit: number;
  rate_period_ms: number;
  concurrency_limit: number;
  /** What its jobs are grouped by, if they are. */
  by?: string | null;
  batches: number;
  last_failed_ms: number | null;
  oldest_wait_ms: number | null;
  workers: number;
  busy_workers: number;
  done_rate: number;
  failure_rate: number;
  run_ms: number | null;
}

export interface Group {
  queue: string;
  name: string;
  waiting: number;
  running: number;
  oldest_wait_ms: number | null;
  is_paused: boolean;
  resumes_in_ms: number | null;
  max_rate?: string | null;
  max_running?: number | null;
  is_ordered: boolean;
}

interface Times {
  count: number;
  sum_ms: number;
  longest_ms: number;
}

interface Steps {
  now_ms: number;
  first_ms: number;
  step_ms: number;
}

interface Counts {
  done: number;
  retried: number;
  failed: number;
}

export interface Outcomes extends Steps {
  points: Counts[];
}

export interface History extends Steps {
  points: (Counts & { wait: Times; run: Times })[];
}

export interface Figures extends Counts {
  count: number;
  wait_median_ms: number | null;
  wait_p95_ms: number | null;
  run_median_ms: number | null;
  run_p95_ms: number | null;
}

export interface NameFigures extends Figures {
  queue: string;
  job: string;
  points?: Figures[];
}

export interface Names extends Steps {
  items: NameFigures[];
}

export interface JobName {
  queue: string;
  id: string;
  job: string;
  tags?: string[];
  /** "app" for a Laravel application's own store. */
  store?: string;
}

export interface Job extends JobName {
  state: string;
  cursor: string;
  attempts: number;
  age_ms: number | null;
  until_ms: number | null;
  worker: string;
  data: string;
  is_data_cut: boolean;
  payload: string;
  wait_ms?: number | null;
  run_ms?: number | null;
  finished_ms?: number;
}

export interface FailedJob extends JobName {
  reason: string;
  error?: string;
  failed_at_ms: number;
}

/** Which members it has depends on its state. */
export interface JobStatus
  extends JobName, Partial<Omit<Job & FailedJob, keyof JobName | "attempts">> {
  state: string;
  /** A failed job has the list, and others have that in `failures`. */
  attempts?: number | Attempt[];
  failures?: Attempt[];
  attempts_left_out?: number;
  group?: string | null;
  batch?: string | null;
  due_ms?: number;
  lapsed_ms?: number;
  running_ms?: number;
  progress?: number;
  note?: string;
  step?: string;
  result?: string;
  exception?: string;
  payload_bytes?: number;
  is_cut?: boolean;
}

export interface DoneExtent {
  since_ms: number | null;
  keep_ms: number;
  keep_bytes: number;
}

export interface Cause {
  queue: string;
  job: string;
  cause: string;
  count: number;
  newest_ms: number;
  oldest_ms: number;
}

export interface Attempt {
  attempt: number;
  cause: string;
  host: string;
  duration: number | null;
  ended_at: number;
  output: string;
  is_output_cut?: boolean;
}

export interface RunningJob {
  id: string;
  queue: string;
  name: string;
  attempt: number;
  age_ms: number;
  percent: number;
  note: string;
}

export interface Worker {
  silence_ms: number;
  is_silent: boolean;
  presence: {
    host: string;
    pid: number;
    name: string;
    queues: string;
    state: string;
    problem: string;
    concurrency: number;
    busy: number;
    done: number;
    memory_bytes: number;
    uptime_ms: number;
    jobs: RunningJob[];
  };
}

export interface Run {
  task: string;
  status: string;
  instant_ms: number | null;
  time_ms: number | null;
  duration_ms: number | null;
  scheduler: string;
  reason: string;
  output: string;
  is_output_cut?: boolean;
}

export interface Task {
  name: string;
  host: string;
  when: string;
  zone: string;
  action: string;
  next_ms: number | null;
  is_paused: boolean;
  holder: string;
  held_since_ms: number | null;
  last?: Run;
  last_failure?: Run;
}

export interface Batch {
  store?: string;
  queue: string;
  id: string;
  job: string;
  state: string;
  created_ms: number;
  ended_ms: number | null;
  total: number;
  pending: number;
  done: number;
  failed: number;
  cancelled: number;
  lost: number;
  was_cut: boolean;
}
