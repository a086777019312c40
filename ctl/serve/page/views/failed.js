// Failed jobs, by cause and one by one. The lists stand still while they are read: they hold what
// had failed when they were loaded, and "all" means no more than that.

import { distinct, sum } from "../lib/arrays.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address, redraw, reload } from "../lib/screen.js";
import {
  aside, clamped, facts, filterChips, heading, panel, queueLink, searchBox, when,
} from "../widgets/parts.js";
import { PAGE_ROWS, Scan } from "../widgets/scan.js";
import { Selection, selectionBar } from "../widgets/selection.js";
import { table } from "../widgets/table.js";
import { retryAndDelete, retryAndDeleteJobs } from "./bulk.js";
import { appStoreNotice, failedPlaces } from "./failed_stores.js";
import { jobTitle, reasonOf } from "./job_parts.js";

/** @typedef {import("../types.js").Cause} Cause */
/** @typedef {import("../types.js").FailedJob} FailedJob */
/** @typedef {import("../types.js").Overview} Overview */
/** @typedef {Record<string, string>} Parameters */

/**
 * @typedef {object} Snapshot
 * @property {import("../lib/api.js").Parameters[]} places
 * @property {number} total
 * @property {import("../lib/api.js").Parameters} filter
 * @property {Scan<Cause>} causes
 * @property {number} shownCauses
 * @property {Scan<FailedJob>} jobs
 */

const FIRST_CAUSES = 8;
const CHIPS = { tag: "Tag", job: "Job", cause: "Cause", batch: "Batch" };
const FILTERS = { text: "Search", ...CHIPS };

/** @param {Overview} overview @param {Parameters} parameters */
function countFailed({ queues }, { queue }) {
  return sum(queues.filter(({ name }) => !queue || name === queue).map(({ failed }) => failed));
}

/**
 * It reads as far as the one before did, so that the user keeps their place.
 * @param {Overview} overview @param {Parameters} parameters @param {Snapshot} [before]
 * @returns {Promise<Snapshot>}
 */
async function takeSnapshot(overview, parameters, before) {
  const places = failedPlaces(overview, parameters.queue);
  const filter = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, parameters[name]]));
  const rows = before?.jobs.wanted ?? PAGE_ROWS;
  /** @param {string} route */
  const sources = (route) => places.map((place) => ({ route, ...place }));
  const [jobs, causes] = await Promise.all([
    new Scan(sources("failed"), filter, rows).run(rows / PAGE_ROWS),
    new Scan(sources("causes"), filter, Infinity).run(),
  ]);
  if (before?.causes.isComplete && before.total > 0 && !causes.isComplete) causes.goOn();
  const shownCauses = before?.shownCauses ?? FIRST_CAUSES;
  return { places, total: countFailed(overview, parameters), filter, causes, shownCauses, jobs };
}

/** Joins the groups of all slices, and puts the largest first. @param {Cause[]} parts */
function joinCauses(parts) {
  /** @type {Map<string, Cause>} */
  const causes = new Map();
  for (const part of parts) {
    const key = keyOfCause(part);
    const known = causes.get(key) ?? { ...part, count: 0 };
    causes.set(key, {
      ...known,
      count: known.count + part.count,
      newest_ms: Math.max(known.newest_ms, part.newest_ms),
      oldest_ms: Math.min(known.oldest_ms, part.oldest_ms),
    });
  }
  return [...causes.values()].sort((a, b) => b.count - a.count);
}

/** @param {Cause} cause */
function keyOfCause({ queue, job, cause }) {
  return JSON.stringify([queue, job, cause]);
}

/** @param {Snapshot} snapshot @param {number} count */
function howMany({ causes }, count) {
  return `${causes.isComplete ? "" : "at least "}${format.counted(count, "job")}`;
}

/**
 * Buttons for all the jobs that the snapshot's filter takes, and this one too.
 * @param {Snapshot} snapshot @param {Partial<Parameters>} narrower @param {string} which
 * @param {string} [suffix]
 */
function bulkButtons({ places, filter }, { queue, ...narrower }, which, suffix) {
  /** @type {import("../lib/api.js").Parameters} */
  const chosen = { ...filter, ...narrower };
  const choices = places
    .filter((place) => !queue || place.queue === queue)
    .map((place) => ({ ...chosen, ...place }));
  const terms = Object.entries(FILTERS).map(([name, title]) => [title, String(chosen[name] ?? "")]);
  const about = facts({ Queue: queue ?? "every queue", ...Object.fromEntries(terms) });
  return retryAndDelete(choices, which, [about], suffix);
}

/** @param {Snapshot} snapshot @param {Parameters} parameters @param {number} nowMs */
function causesPanel(snapshot, parameters, nowMs) {
  const causes = joinCauses(snapshot.causes.items);
  const hidden = causes.length - snapshot.shownCauses;
  const showMore = () => {
    snapshot.shownCauses += PAGE_ROWS;
    redraw();
  };
  /** @type {import("../widgets/table.js").Column<Cause>[]} */
  const columns = [
    { title: "Cause", kind: "main", cell: ({ queue, job, cause }) => [
      h("a", { href: address("failed", { ...parameters, queue, job, cause }) }, clamped(cause)),
      aside(`${job} on ${queue}`),
    ] },
    { title: "Jobs", kind: "number", cell: ({ count }) =>
      h("b", {}, format.count(count), !snapshot.causes.isComplete && "+") },
    { title: "Latest", cell: ({ newest_ms }) => when(newest_ms, nowMs) },
    { title: "Earliest seen", cell: ({ oldest_ms }) => when(oldest_ms, nowMs) },
    { title: "Actions", kind: "actions", cell: ({ queue, job, cause, count }) =>
      bulkButtons(snapshot, { queue, job, cause },
        `${howMany(snapshot, count)} with this cause`) },
  ];
  return panel("By cause", null,
    table(columns, causes.slice(0, snapshot.shownCauses), keyOfCause, snapshot.causes.noMatch()),
    hidden > 0 && h("footer", {}, h("button", { onclick: showMore }, "Show more"),
      format.counted(hidden, "rarer cause")),
    snapshot.causes.footer(snapshot.total));
}

/** @param {FailedJob} job */
function keyOfJob({ queue, store, id }) {
  return JSON.stringify([queue, store, id]);
}

/** @param {Snapshot} snapshot @param {Selection<FailedJob>} selection @param {number} nowMs */
function jobsPanel({ jobs: scan, total }, selection, nowMs) {
  const jobs = distinct(scan.items, keyOfJob)
    .sort((a, b) => b.failed_at_ms - a.failed_at_ms)
    .slice(0, scan.wanted);
  const selected = selection.among(jobs);
  /** @type {import("../widgets/table.js").Column<FailedJob>[]} */
  const columns = [
    { title: "Job", kind: "main", cell: (job) => h("div", { class: "selectable" },
      selection.checkbox([job], `Select ${job.id}`), h("div", {}, jobTitle(job))) },
    { title: "Reason", kind: "wide", cell: (job) => clamped(reasonOf(job)) },
    { title: "Queue", cell: (job) => queueLink(job.queue) },
    { title: "Failed", cell: (job) => when(job.failed_at_ms, nowMs) },
  ];
  return panel("Jobs",
    jobs.length > 0 && selection.checkbox(jobs, "Select all shown", "Select all shown"),
    table(columns, jobs, keyOfJob, scan.noMatch()),
    scan.footer(total),
    selected.length > 0
      && selectionBar(retryAndDeleteJobs(selected, ` ${format.count(selected.length)} selected`)));
}

/** @param {Overview} overview @param {Parameters} parameters */
function filters({ queues }, parameters) {
  /** @param {Event & {target: HTMLSelectElement}} event */
  const onchange = (event) =>
    location.assign(address("failed", { text: parameters.text, queue: event.target.value }));
  const offered = queues.filter(({ name, failed }) => failed > 0 || name === parameters.queue);
  return h("div", { class: "toolbar" },
    searchBox("failed", parameters, "Filter by id, tag, name, reason, data or output"),
    h("select", { "aria-label": "Queue", onchange },
      h("option", { value: "", selected: !parameters.queue }, "All queues"),
      offered.map(({ name }) =>
        h("option", { key: name, value: name, selected: name === parameters.queue }, name))),
    filterChips(CHIPS, "failed", parameters));
}

/** @param {Snapshot} snapshot @param {Overview} overview @param {Parameters} parameters */
function tools(snapshot, overview, parameters) {
  const change = countFailed(overview, parameters) - snapshot.total;
  const matches = sum(snapshot.causes.items.map(({ count }) => count));
  const isFiltered = Object.values(snapshot.filter).some(Boolean);
  const which = isFiltered
    ? `all that match, ${howMany(snapshot, matches)}`
    : `all ${format.counted(snapshot.total, "job")}`;
  return [
    // The counts say nothing of how many new jobs a filter would take.
    change !== 0 && h("button", { key: "refresh", onclick: reload },
      change > 0 && !isFiltered ? `Show ${format.count(change)} new` : "Refresh"),
    matches > 0 && bulkButtons(snapshot, { queue: parameters.queue }, which,
      isFiltered ? " matching" : " all"),
  ];
}

/** @param {Parameters} parameters @returns {import("../types.js").View} */
export function openFailed(parameters) {
  /** @type {Snapshot} */
  let snapshot;
  let wasAppRead = false;
  const selection = new Selection(keyOfJob);
  const close = () => [snapshot?.jobs, snapshot?.causes].forEach((scan) => scan?.stop());

  return {
    title: "Failed jobs",
    section: "failed",
    async load(overview, isStale) {
      const isAppRead = overview.app_store?.state === "ok";
      if (snapshot?.total && !isStale && (wasAppRead || !isAppRead)) return;
      close();
      snapshot = await takeSnapshot(overview, parameters, snapshot);
      wasAppRead = isAppRead;
    },
    render(overview) {
      const notice = appStoreNotice(overview);
      return [
        heading("Failed jobs", tools(snapshot, overview, parameters)),
        filters(overview, parameters),
        notice,
        snapshot.total === 0
          ? !notice && h("p", { class: "panel empty" }, "There are no failed jobs.")
          : [
            causesPanel(snapshot, parameters, overview.now_ms),
            jobsPanel(snapshot, selection, overview.now_ms),
          ],
      ];
    },
    close,
  };
}
