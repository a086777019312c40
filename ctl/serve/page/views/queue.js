// One queue: its figures, its history and its jobs.

import { get } from "../lib/api.js";
import { distinct, sum } from "../lib/arrays.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address, reload } from "../lib/screen.js";
import { pauseAction } from "../widgets/action.js";
import { historyPanel, loadHistory } from "../widgets/history.js";
import { aside, badge, empty, heading, panel, searchBox, tabs, tiles } from "../widgets/parts.js";
import { PAGE_ROWS, Scan } from "../widgets/scan.js";
import { table } from "../widgets/table.js";
import { groupsPanel } from "./groups.js";
import { extentsIn, historyReach, jobColumns } from "./job_list.js";

/** @typedef {import("../types.js").Queue} Queue */
/** @typedef {import("../types.js").Job} Job */
/** @typedef {"ready" | "reserved" | "delayed" | "done"} State */

/** @type {[State, string][]} */
const STATES = [
  ["ready", "Ready"], ["reserved", "Running"], ["delayed", "Delayed"], ["done", "Done"],
];

/** A job whose lease has ended waits for a worker to take it back. @param {Queue} queue */
export function runningIn({ reserved, lapsed }) {
  return reserved - lapsed;
}

/** @param {Queue} queue */
export function queueBadges(queue) {
  const { ready, lapsed, workers, done_rate, rate_limit, concurrency_limit } = queue;
  // Laravel's own workers do not report, but they reserve jobs.
  const isStranded = workers === 0 && (lapsed > 0 || (ready > 0 && done_rate === 0))
    && runningIn(queue) === 0;
  const period = format.duration(queue.rate_period_ms);
  return h("span", {},
    queue.is_paused ? badge("paused", "warn") : isStranded && badge("no worker", "bad"),
    rate_limit > 0 && badge(`max ${format.count(rate_limit)} per ${period}`, "info"),
    concurrency_limit > 0 && badge(`max ${format.count(concurrency_limit)} at once`, "info"));
}

/** @param {Queue} queue */
export function pauseButton({ name, is_paused }) {
  return pauseAction(name, is_paused, { queue: name });
}

/** @param {Queue[]} queues @param {number} busyWorkers @param {string} [name] of the only one */
export function queueTiles(queues, busyWorkers, name) {
  /** @param {"ready" | "delayed" | "lapsed" | "failed" | "done_rate" | "failure_rate"} figure */
  const total = (figure) => sum(queues.map((queue) => queue[figure]));
  const oldestMs = Math.max(0, ...queues.map((queue) => queue.oldest_wait_ms ?? 0));
  return tiles([
    { title: "Done", value: format.rate(total("done_rate")), note: "over the last minute" },
    {
      title: "Ready", value: format.count(total("ready")),
      note: oldestMs > 0 && `waiting up to ${format.duration(oldestMs)}`,
    },
    {
      title: "Running", value: format.count(sum(queues.map(runningIn))), href: "#workers",
      note: [
        busyWorkers > 0 && `on ${format.counted(busyWorkers, "worker")}`,
        total("lapsed") > 0 && aside(`${format.count(total("lapsed"))} more lost their worker`),
      ],
    },
    { title: "Delayed", value: format.count(total("delayed")) },
    {
      title: "Failed", value: format.count(total("failed")), tone: total("failed") > 0 && "bad",
      href: address("failed", { queue: name }),
      note: total("failure_rate") > 0 && `${format.rate(total("failure_rate"))} lately`,
    },
  ]);
}

/** Whoever has asked for more would lose their place. @param {Scan} scan */
function standsStill(scan) {
  return scan.wanted > PAGE_ROWS;
}

/**
 * @param {Queue} queue @param {State} state @param {Scan<Job>} scan
 * @param {Record<string, string>} parameters @param {number} nowMs
 */
function jobsPanel(queue, state, scan, parameters, nowMs) {
  const counts = { ...queue, reserved: runningIn(queue) };
  const tools = [
    standsStill(scan) && h("button", { onclick: reload }, "Refresh"),
    tabs(STATES.map(([name, title]) => ({
      title: name === "done" ? title : `${title} ${format.compact(counts[name])}`,
      href: address("queue", { ...parameters, state: name }),
      isCurrent: name === state,
    })), "State"),
    searchBox("search", { queue: queue.name }, "Search this queue"),
  ];
  /** @param {Job} job */
  const keyOf = (job) => job.id || job.payload;
  return panel("Jobs", tools,
    table(jobColumns(state, nowMs), distinct(scan.items, keyOf).slice(0, scan.wanted), keyOf,
      scan.isComplete ? "There are none." : scan.noMatch()),
    scan.footer(state === "done" ? undefined : queue[state]),
    state === "reserved" && queue.lapsed > 0 && h("footer", {},
      `${format.count(queue.lapsed)} of these lost their worker, and wait for another.`),
    historyReach(extentsIn(scan), nowMs));
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openQueue(parameters) {
  const { name = "default" } = parameters;
  const [state] = STATES.find(([known]) => known === parameters.state) ?? STATES[0];
  /** @type {import("../types.js").History} */
  let history;
  /** @type {Scan<Job>} */
  let scan;
  /** @type {import("./groups.js").Groups | null} */
  let groups;

  return {
    title: name,
    section: "overview",
    async load({ queues }, isStale) {
      const hasGroups = queues.some((queue) => queue.name === name && queue.by);
      groups = hasGroups ? await get("groups", { queue: name, group: parameters.text }) : null;
      history = await loadHistory(parameters, name);
      if (scan && !isStale && standsStill(scan)) return;
      scan?.stop();
      const rows = scan?.wanted ?? PAGE_ROWS;
      const source = { route: "jobs", queue: name, state };
      scan = await new Scan([source], {}, rows).run(rows / PAGE_ROWS);
    },
    render({ queues, now_ms }) {
      const queue = queues.find((known) => known.name === name);
      if (!queue) return [heading(name), empty("This queue has no jobs and no history.")];
      return [
        heading([name, queueBadges(queue)], pauseButton(queue)),
        queueTiles([queue], queue.busy_workers, name),
        historyPanel(history, "queue", parameters),
        groups && groupsPanel(groups, queue.by ?? "", parameters),
        jobsPanel(queue, state, scan, parameters, now_ms),
      ];
    },
    close: () => scan?.stop(),
  };
}
