// Batches, and how far each has come.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";
import { action } from "../widgets/action.js";
import {
  amount, aside, badge, facts, heading, meter, panel, queueLink, when,
} from "../widgets/parts.js";
import { PAGE_ROWS, Scan } from "../widgets/scan.js";
import { foldedTable, table } from "../widgets/table.js";

/** @typedef {import("../types.js").Batch} Batch */
/** @typedef {{items: Batch[], most_per_queue: number}} Listing */

/** @type {Record<string, import("../widgets/parts.js").Tone>} */
const TONES = { open: "info", running: "info", done: "good", failed: "bad" };

/** @param {Batch} batch */
function progressOf({ total, done, failed, cancelled, lost, was_cut }) {
  const notes = [
    cancelled > 0 && `${format.count(cancelled)} cancelled`,
    lost > 0 && `${format.count(lost)} lost`,
    was_cut && "its input was cut short",
  ];
  return [
    meter(done + failed, total, `${format.count(done + failed)} of ${format.count(total)}`),
    aside(notes.filter(Boolean).join(", ")),
  ];
}

/** @param {Batch} batch */
function failedLink({ queue, id, failed }) {
  if (failed === 0) return amount(0);
  return h("a", { class: "bad", href: address("failed", { queue, batch: id }) }, amount(failed));
}

/** @param {Batch} batch */
function cancelBatchButton({ queue, store, id, job, pending }) {
  /** @param {Listing} listing */
  const hasEnded = ({ items }) => !items.some((batch) => batch.id === id && batch.pending > 0);
  const unfinished = format.counted(pending, "unfinished job");
  return action({
    label: "Cancel batch",
    subject: `batch ${id}`,
    async run(work) {
      await work.send("cancel-batch", { queue, store, id });
      if (store) return "Marked the batch as cancelled";
      work.report("Deleting the batch's jobs…");
      const listing = await work.watch("batches", { queue }, hasEnded);
      if (listing && hasEnded(listing)) return "Cancelled the batch";
      throw new Error("The batch is marked as cancelled, but its jobs may not all be deleted yet");
    },
    isDangerous: true,
    question: {
      title: `Cancel the batch ${job}?`,
      about: [facts({ Id: id, Queue: queue })],
      warning: store
        ? `Laravel leaves it to its ${unfinished} to see that, and to skip their work.`
        : `This deletes or kills ${unfinished}.`,
    },
  });
}

/**
 * @param {string} title of the first @param {number} nowMs
 * @returns {import("../widgets/table.js").Column<Batch>[]}
 */
function columns(title, nowMs) {
  return [
    { title, kind: "main", cell: ({ job, id, state }) =>
      [job, badge(state, TONES[state] ?? "warn"), aside(id)] },
    { title: "Queue", cell: (batch) => queueLink(batch.queue) },
    { title: "Progress", cell: progressOf },
    { title: "Failed", kind: "number", cell: failedLink },
    { title: "Started", cell: (batch) => when(batch.created_ms, nowMs) },
    { title: "Time", kind: "number", cell: (batch) =>
      format.duration(Math.max(0, (batch.ended_ms ?? nowMs) - batch.created_ms)) },
    { title: "Actions", kind: "actions", cell: (batch) =>
      batch.ended_ms === null && cancelBatchButton(batch) },
  ];
}

/** @param {Batch} a @param {Batch} b */
function unfinishedThenNewest(a, b) {
  return Number(b.ended_ms === null) - Number(a.ended_ms === null) || b.created_ms - a.created_ms;
}

/** @param {Listing} listing */
function isCut({ items, most_per_queue }) {
  // A queue's batches come one after another.
  return items.some(({ queue }, index) => items[index + most_per_queue - 1]?.queue === queue);
}

/** @param {Batch} batch */
function keyOf({ queue, id }) {
  return `${queue} ${id}`;
}

/** @param {Scan<Batch>} scan @param {number} nowMs */
function appPanel(scan, nowMs) {
  return panel("Laravel's batches", null,
    table(columns("Name", nowMs), scan.items, keyOf,
      scan.isComplete ? "The application has none." : "They could not be read."),
    !scan.isComplete && h("footer", {},
      h("button", { onclick: () => scan.goOn() }, scan.fault ? "Try again" : "Show more"),
      h("span", { class: "bad" }, scan.fault)));
}

/** @returns {import("../types.js").View} */
export function openBatches() {
  /** @type {Listing} */
  let batches;
  /** @type {Scan<Batch> | null} */
  let ofApp = null;
  const folded = foldedTable();
  return {
    title: "Batches",
    section: "batches",
    async load({ app_store }, isStale) {
      batches = await get("batches");
      const rows = ofApp?.wanted ?? PAGE_ROWS;
      if (!app_store || (rows > PAGE_ROWS && !isStale)) return;
      ofApp = await new Scan([{ route: "batches", store: "app" }], {}, rows).run(rows / PAGE_ROWS);
    },
    render: ({ now_ms }) => [
      heading("Batches"),
      (!ofApp || batches.items.length > 0) && panel("Unfinished and recent", null,
        folded(columns("Batch", now_ms), batches.items.toSorted(unfinishedThenNewest), keyOf,
          ["There are no batches. Make one with ", h("code", {}, "dispatch --batch"), "."]),
        isCut(batches)
          && h("footer", {}, `This shows up to ${batches.most_per_queue} of each queue.`)),
      ofApp && appPanel(ofApp, now_ms),
    ],
  };
}
