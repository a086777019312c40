// The workers, and the jobs that they are running.

import { get } from "../lib/api.js";
import { sum } from "../lib/arrays.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { action } from "../widgets/action.js";
import { aside, badge, heading, meter, panel, queueLink, tiles } from "../widgets/parts.js";
import { table } from "../widgets/table.js";
import { cancelButton, jobTitle } from "./job_parts.js";

/** @typedef {import("../types.js").Worker} Worker */
/** @typedef {import("../types.js").RunningJob & {job: string, worker: string}} RunningJob */

const MOST_JOBS = 200;
const MOST_QUEUES = 10;

/** @param {Worker} worker */
function nameOf({ presence }) {
  return `${presence.host}:${presence.pid}`;
}

/** @param {Worker} worker */
function stateOf({ is_silent, silence_ms, presence }) {
  if (is_silent) return badge(`silent for ${format.duration(silence_ms)}`, "bad");
  if (presence.problem) return badge("in trouble", "bad");
  if (presence.state !== "working") return badge(presence.state, "warn");
  return presence.busy > 0 ? badge("working", "good") : badge("idle", "plain");
}

/** @param {Worker} worker */
function queuesOf({ presence }) {
  const names = presence.queues.split(",").map((name) => name.trim());
  return [
    ...names.slice(0, MOST_QUEUES).map((name, index) => [index > 0 && ", ", queueLink(name)]),
    names.length > MOST_QUEUES && ` and ${format.count(names.length - MOST_QUEUES)} more`,
  ];
}

/** @type {import("../widgets/table.js").Column<Worker>[]} */
const WORKER_COLUMNS = [
  { title: "Worker", kind: "main", cell: (worker) => [
    nameOf(worker), stateOf(worker), aside(worker.presence.problem || worker.presence.name),
  ] },
  { title: "Queues", kind: "wide", cell: queuesOf },
  { title: "Busy", cell: ({ presence: { busy, concurrency } }) =>
    meter(busy, concurrency, `${busy} of ${concurrency}`) },
  { title: "Attempts", kind: "number", cell: ({ presence }) => format.count(presence.done) },
  { title: "Memory", kind: "number", cell: ({ presence }) => format.size(presence.memory_bytes) },
  { title: "Up for", kind: "number", cell: ({ presence }) => format.duration(presence.uptime_ms) },
];

/** @type {import("../widgets/table.js").Column<RunningJob>[]} */
const JOB_COLUMNS = [
  { title: "Job", kind: "main", cell: jobTitle },
  { title: "Queue", cell: (job) => queueLink(job.queue) },
  { title: "Worker", cell: (job) => job.worker },
  { title: "Attempt", kind: "number", cell: (job) => format.count(job.attempt) },
  { title: "Running for", kind: "number", cell: (job) => format.duration(job.age_ms) },
  { title: "Progress", kind: "wide", cell: ({ percent, note }) =>
    percent >= 0 && [meter(percent, 100, `${percent}%`), aside(note)] },
  { title: "Actions", kind: "actions", cell: (job) => cancelButton({ ...job, state: "reserved" }) },
];

/** @param {boolean} isDown */
export function maintenanceButton(isDown) {
  const done = isDown ? "Workers take jobs again" : "Down for maintenance";
  return action({
    label: isDown ? "Bring up" : "Take down",
    subject: "maintenance",
    run: (work) => work.send(isDown ? "up" : "down").then(() => done),
    isDangerous: !isDown,
    question: isDown ? undefined : {
      title: "Take everything down for maintenance?",
      warning: "Running jobs finish. No job or scheduled task starts until you bring it up again.",
    },
  });
}

function restartButton() {
  return action({
    label: "Restart handlers",
    subject: "handlers",
    run: (work) => work.send("restart").then(() => "Handlers restart between jobs"),
    question: {
      title: "Restart every resident handler?",
      warning: "Each is replaced once its running jobs have finished.",
    },
  });
}

/** @param {Worker[]} workers @param {boolean} isDown */
function render(workers, isDown) {
  const live = workers.filter((worker) => !worker.is_silent);
  /** @param {"busy" | "concurrency" | "memory_bytes"} figure */
  const total = (figure) => sum(live.map(({ presence }) => presence[figure]));
  const jobs = live
    .flatMap((worker) =>
      worker.presence.jobs.map((job) => ({ ...job, job: job.name, worker: nameOf(worker) })))
    .sort((a, b) => b.age_ms - a.age_ms)
    .slice(0, MOST_JOBS);
  const silent = workers.length - live.length;

  return [
    heading("Workers", restartButton(), !isDown && maintenanceButton(false)),
    tiles([
      {
        title: "Workers", value: format.count(live.length),
        note: silent > 0 && `and ${silent} silent`,
      },
      {
        title: "Busy", value: format.count(total("busy")),
        note: `of ${format.counted(total("concurrency"), "slot")}`,
      },
      { title: "Memory", value: format.size(total("memory_bytes")), note: "with handlers" },
    ]),
    panel("All workers", null, table(WORKER_COLUMNS, workers, nameOf,
      ["No worker is running. Start one with ", h("code", {}, "queue-work"), "."])),
    panel("Running jobs", null,
      table(JOB_COLUMNS, jobs, (job) => `${job.worker} ${job.id}`, "No job is running."),
      jobs.length < total("busy") && h("footer", {},
        `These are the oldest ${jobs.length} of ${format.count(total("busy"))}.`)),
  ];
}

/** @returns {import("../types.js").View} */
export function openWorkers() {
  /** @type {Worker[]} */
  let workers;
  return {
    title: "Workers",
    section: "workers",
    async load() {
      ({ workers } = await get("workers"));
    },
    render: ({ is_down }) => render(workers, is_down),
  };
}
