// All queues at a glance.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";
import { historyPanel, loadHistory } from "../widgets/history.js";
import { amount, heading, muted, panel, queueLink, searchBox } from "../widgets/parts.js";
import { FOLDED_ROWS, foldedTable } from "../widgets/table.js";
import { pauseButton, queueBadges, queueTiles, runningIn } from "./queue.js";
import { schedulerNotice } from "./schedule.js";

/** @typedef {import("../types.js").Queue} Queue */

/** @param {Queue} queue */
function failedLink({ name, failed }) {
  if (failed === 0) return amount(0);
  return h("a", { class: "bad", href: address("failed", { queue: name }) }, amount(failed));
}

/** @param {number | null} value @param {(value: number) => string} show */
function unlessIdle(value, show) {
  return value ? show(value) : muted(format.NOTHING);
}

/** @type {import("../widgets/table.js").Column<Queue>[]} */
const COLUMNS = [
  { title: "Queue", kind: "main", cell: (queue) => [queueLink(queue.name), queueBadges(queue)] },
  { title: "Ready", kind: "number", cell: (queue) => amount(queue.ready) },
  { title: "Running", kind: "number", cell: (queue) => amount(runningIn(queue)) },
  { title: "Delayed", kind: "number", cell: (queue) => amount(queue.delayed) },
  { title: "Failed", kind: "number", cell: failedLink },
  { title: "Waiting", kind: "number", cell: (queue) =>
    unlessIdle(queue.oldest_wait_ms, format.duration) },
  { title: "Done", kind: "number", cell: (queue) => unlessIdle(queue.done_rate, format.rate) },
  { title: "Run time", kind: "number", cell: (queue) => unlessIdle(queue.run_ms, format.duration) },
  { title: "Workers", kind: "number", cell: (queue) => amount(queue.workers) },
  { title: "Actions", kind: "actions", cell: pauseButton },
];

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openOverview(parameters) {
  /** @type {import("../types.js").History} */
  let history;
  const table = foldedTable();
  const text = parameters.text?.toLowerCase() ?? "";

  /** @param {Queue[]} queues */
  const queuesPanel = (queues) => panel("All queues",
    (text !== "" || queues.length > FOLDED_ROWS)
      && searchBox("overview", parameters, "Find a queue"),
    table(COLUMNS, queues.filter(({ name }) => name.toLowerCase().includes(text)),
      (queue) => queue.name,
      text ? "No queue's name has that in it."
        : ["There are no queues yet. Send a job with ", h("code", {}, "dispatch NAME"), "."]));
  return {
    title: "Queues",
    section: "overview",
    async load() {
      history = await loadHistory(parameters);
    },
    render: (overview) => [
      heading("Queues"),
      schedulerNotice(overview),
      queueTiles(overview.queues, overview.busy_workers),
      historyPanel(history, "overview", parameters),
      queuesPanel(overview.queues),
    ],
  };
}
