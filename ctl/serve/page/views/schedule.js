// The timetable, and what became of each run.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";
import { pauseAction } from "../widgets/action.js";
import {
  aside, badge, banner, clamped, facts, heading, muted, panel, when,
} from "../widgets/parts.js";
import { table } from "../widgets/table.js";
import { outputBlock } from "../widgets/text.js";

/** @typedef {import("../types.js").Run} Run */
/** @typedef {import("../types.js").Task} Task */
/** @typedef {{items: Task[], total: number, page_size: number, is_paused: boolean}} Timetable */

const LATEST_RUNS = 25;

/** @type {Record<string, import("../widgets/parts.js").Tone>} */
const TONES = { started: "info", done: "good", pushed: "good", failed: "bad", lost: "bad" };

/** @param {Run} run */
function statusOf({ status }) {
  return badge(status, TONES[status] ?? "warn");
}

/** @param {string} name */
function taskLink(name) {
  return h("a", { href: address("task", { name }) }, name);
}

/** @param {boolean} isPaused @param {string} [task] or the whole schedule */
function pauseTaskButton(isPaused, task) {
  return pauseAction(task ?? "the schedule", isPaused, { task },
    { routeSuffix: "-task", labelSuffix: task ? "" : " all" });
}

/** @param {Task} task */
function taskBadges({ is_paused, holder }) {
  return [
    is_paused && badge("paused", "warn"), holder !== "" && badge(`running on ${holder}`, "info"),
  ];
}

/** @param {{scheduler: string}} overview */
export function schedulerNotice({ scheduler }) {
  return scheduler === "missing" && banner("bad", "No scheduler is running.",
    ["No task starts until ", h("code", {}, "queue-schedule work"), " is back."]);
}

/**
 * @param {number} nowMs @param {boolean} isAllPaused
 * @returns {import("../widgets/table.js").Column<Task>[]}
 */
function taskColumns(nowMs, isAllPaused) {
  return [
    { title: "Task", kind: "main", cell: (task) => [
      taskLink(task.name),
      taskBadges(task),
      aside(clamped(task.host ? `${task.action} (on ${task.host})` : task.action)),
    ] },
    { title: "When", kind: "wide", cell: (task) => [h("code", {}, task.when), aside(task.zone)] },
    { title: "Next", cell: (task) => when(task.is_paused ? null : task.next_ms, nowMs) },
    { title: "Last", cell: ({ last }) => when(last?.time_ms ?? null, nowMs) },
    { title: "Outcome", cell: ({ last }) => (last ? statusOf(last) : muted(format.NOTHING)) },
    { title: "Took", kind: "number", cell: ({ last }) =>
      format.duration(last?.duration_ms ?? null) },
    { title: "Actions", kind: "actions", cell: (task) =>
      !isAllPaused && pauseTaskButton(task.is_paused, task.name) },
  ];
}

/** @param {Run} run */
function detailsOf({ reason, output, is_output_cut }) {
  if (!output) return reason || null;
  return h("details", {}, h("summary", {}, reason || "Output"),
    outputBlock(output, is_output_cut));
}

/** A start is of no interest once the run has ended. @param {Run[]} runs */
function withoutPastStarts(runs) {
  /** @param {Run} run */
  const keyOf = ({ task, instant_ms, scheduler }) => `${task} ${instant_ms} ${scheduler}`;
  const ended = new Set(runs.filter((run) => run.status !== "started").map(keyOf));
  return runs.filter((run) => run.status !== "started" || !ended.has(keyOf(run)));
}

/** @param {string} title @param {Run[]} runs @param {number} nowMs */
function runsPanel(title, runs, nowMs) {
  /** @type {import("../widgets/table.js").Column<Run>[]} */
  const columns = [
    { title: "Task", kind: "main", cell: (run) => [taskLink(run.task), statusOf(run)] },
    { title: "Due", cell: ({ instant_ms }) =>
      [when(instant_ms, nowMs), instant_ms !== null && aside(format.moment(instant_ms))] },
    { title: "Took", kind: "number", cell: (run) => format.duration(run.duration_ms) },
    { title: "Scheduler", cell: (run) => run.scheduler },
    { title: "Details", kind: "wide", cell: detailsOf },
  ];
  /** @param {Run} run */
  const keyOf = (run) => `${run.task} ${run.time_ms} ${run.status}`;
  return panel(title, null, table(columns, runs, keyOf, "Nothing has run yet."));
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openSchedule(parameters) {
  const page = Math.max(0, parseInt(parameters.page) || 0);
  /** @type Timetable */
  let tasks;
  /** @type {{items: Run[]}} */
  let runs;

  /** @param {string} title @param {number} to */
  const pageLink = (title, to) => to >= 0 && to * tasks.page_size < tasks.total
    && h("a", { href: address("schedule", { page: to }) }, title);
  return {
    title: "Schedule",
    section: "schedule",
    async load() {
      [tasks, runs] = await Promise.all([get("tasks", { page }), get("runs")]);
    },
    render: ({ now_ms, scheduler }) => [
      heading(["Schedule", tasks.is_paused && badge("paused", "warn")],
        (tasks.total > 0 || tasks.is_paused) && pauseTaskButton(tasks.is_paused)),
      schedulerNotice({ scheduler }),
      panel("Timetable", [pageLink("Previous", page - 1), pageLink("Next", page + 1)],
        table(taskColumns(now_ms, tasks.is_paused), tasks.items,
          (task) => `${task.name} ${task.host}`,
          ["No scheduler is running. Start one with ", h("code", {}, "queue-schedule work"), "."])),
      runsPanel("Latest runs", withoutPastStarts(runs.items).slice(0, LATEST_RUNS), now_ms),
    ],
  };
}

/** @param {Task} task @param {number} nowMs */
function taskPanel(task, nowMs) {
  const next = task.is_paused ? null : task.next_ms;
  const failure = task.last_failure;
  return panel(task.host ? `Task on ${task.host}` : "Task", null, facts({
    When: [h("code", {}, task.when), aside(task.zone)],
    "Next run": [when(next, nowMs), next !== null && aside(format.moment(next))],
    Does: task.action,
    "Last failure": failure && [when(failure.time_ms, nowMs), detailsOf(failure)],
  }));
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openTask({ name }) {
  /** @type {Timetable} */
  let tasks;
  /** @type {{items: Run[]}} */
  let runs;
  return {
    title: name,
    section: "schedule",
    async load() {
      const only = { task: name };
      [tasks, runs] = await Promise.all([get("tasks", only), get("runs", only)]);
    },
    render(overview) {
      const [task] = tasks.items;
      return [
        heading([name, task && taskBadges(task)], task && (tasks.is_paused
          ? pauseTaskButton(true)
          : pauseTaskButton(task.is_paused, name))),
        schedulerNotice(overview),
        tasks.items.map((each) => taskPanel(each, overview.now_ms)),
        runsPanel("History", withoutPastStarts(runs.items), overview.now_ms),
      ];
    },
  };
}
