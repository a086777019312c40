// Tables of jobs that wait, run or are done.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { clamped, when } from "../widgets/parts.js";
import { cancelButton, jobTitle } from "./job_parts.js";

/** @typedef {import("../types.js").Job} Job */
/** @typedef {import("../types.js").DoneExtent} DoneExtent */
/** @typedef {import("../widgets/table.js").Column<Job>} Column */

/** @param {Job} job */
export function dataOf({ data, is_data_cut }) {
  return data ? h("code", {}, clamped(is_data_cut ? `${data}…` : data)) : null;
}

/** @param {string} state @param {number} nowMs @returns {Column[]} */
export function jobColumns(state, nowMs) {
  /** @type {Column[]} */
  const [job, attempts, worker] = [
    { title: "Job", kind: "main", cell: jobTitle },
    { title: "Attempts", kind: "number", cell: (row) => format.count(row.attempts) },
    { title: "Worker", cell: (row) => row.worker || "another program" },
  ];
  if (state === "done") {
    return [job, attempts,
      { title: "Waited", kind: "number", cell: (row) => format.duration(row.wait_ms ?? null) },
      { title: "Run time", kind: "number", cell: (row) => format.duration(row.run_ms ?? null) },
      worker,
      { title: "Finished", cell: (row) => when(row.finished_ms ?? null, nowMs) }];
  }
  /** @type {Record<string, Column[]>} */
  const own = {
    ready: [],
    reserved: [worker],
    delayed: [{ title: "Due", cell: (row) => when(row.until_ms, nowMs) }],
  };
  return [job,
    { title: "Data", kind: "wide", cell: dataOf },
    attempts,
    { title: "Age", kind: "number", cell: (row) => format.duration(row.age_ms) },
    ...own[state],
    { title: "Actions", kind: "actions", cell: cancelButton }];
}

/** @param {import("../widgets/scan.js").Scan} scan @returns {DoneExtent[]} */
export function extentsIn(scan) {
  return [...scan.replies.values()].flatMap((reply) => reply.history ?? []);
}

/** How far back some queues keep done jobs. @param {DoneExtent[]} extents @param {number} nowMs */
export function historyReach(extents, nowMs) {
  const kept = extents.filter(({ keep_ms, keep_bytes }) => keep_ms > 0 && keep_bytes > 0);
  const starts = kept.flatMap(({ since_ms }) => since_ms ?? []);
  /** @param {number} ms */
  const reach = (ms) => format.duration(Math.max(0, nowMs - ms));
  const [least, most] = [Math.max(...starts), Math.min(...starts)].map(reach);
  const offCount = extents.length - kept.length;

  return extents.length > 0 && h("footer", {},
    starts.length > 0
      ? `The history of done jobs reaches back ${least === most ? most : `${least} to ${most}`}. `
      : "The history of done jobs is empty. ",
    offCount > 0 && `It is turned off for ${format.counted(offCount, "queue")}.`);
}
