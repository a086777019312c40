// Jobs with an id, a tag, a name or a text, in every state.

import { distinct } from "../lib/arrays.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { reload } from "../lib/screen.js";
import { clamped, filterChips, heading, panel, queueLink, when } from "../widgets/parts.js";
import { PAGE_ROWS, Scan } from "../widgets/scan.js";
import { table } from "../widgets/table.js";
import { retryAndDeleteJobs } from "./bulk.js";
import { appStoreNotice, failedPlaces } from "./failed_stores.js";
import { dataOf, extentsIn, historyReach } from "./job_list.js";
import { cancelButton, jobTitle, reasonOf, stateBadge } from "./job_parts.js";

/** @typedef {import("../types.js").Job & import("../types.js").FailedJob} Found */
/** @typedef {import("../types.js").Overview} Overview */

const FILTERS = { tag: "Tag", name: "Job", group: "Group", queue: "Queue" };

/**
 * In the order in which a job passes through them, so that one that moves on is met again.
 * @param {Overview} overview @param {string} [only] a queue's name
 * @returns {import("../widgets/scan.js").Source[]}
 */
function sourcesOf(overview, only) {
  const queues = overview.queues.filter(({ name }) => !only || name === only);
  const unfinished = queues.filter(({ delayed, ready, reserved }) => delayed + ready + reserved);
  return [
    ...unfinished.flatMap(({ name }) =>
      ["delayed", "ready", "reserved"].map((state) => ({ route: "jobs", queue: name, state }))),
    ...failedPlaces(overview, only)
      .map((place) => ({ route: "failed", ...place, state: "failed" })),
    ...queues.map(({ name }) => ({ route: "jobs", queue: name, state: "done" })),
  ];
}

/** @param {Found} job */
function endOf({ failed_at_ms, finished_ms }) {
  return failed_at_ms ?? finished_ms;
}

/** @param {Found} a @param {Found} b */
function unfinishedThenLatest(a, b) {
  return (endOf(b) ?? Number.MAX_VALUE) - (endOf(a) ?? Number.MAX_VALUE);
}

/** @param {Found} job @param {number} nowMs */
function timeOf(job, nowMs) {
  const { age_ms } = job;
  if (endOf(job)) return ["ended ", when(endOf(job), nowMs)];
  return typeof age_ms === "number" && `sent ${format.duration(age_ms)} ago`;
}

/** @param {number} nowMs @returns {import("../widgets/table.js").Column<Found>[]} */
function foundColumns(nowMs) {
  return [
    { title: "Job", kind: "main", cell: jobTitle },
    { title: "State", cell: (job) => stateBadge(job.state) },
    { title: "Data or reason", kind: "wide", cell: (job) =>
      job.state === "failed" ? clamped(reasonOf(job)) : dataOf(job) },
    { title: "Queue", cell: (job) => queueLink(job.queue) },
    { title: "When", cell: (job) => timeOf(job, nowMs) },
    { title: "Actions", kind: "actions", cell: (job) => job.state === "failed"
      ? retryAndDeleteJobs([job])
      : job.state !== "done" && cancelButton(job) },
  ];
}

/** @param {Scan<Found>} scan @param {number} nowMs */
function resultsPanel(scan, nowMs) {
  /** @param {Found} job */
  const keyOf = ({ queue, id }) => `${queue} ${id}`;
  const jobs = distinct(scan.items, keyOf).sort(unfinishedThenLatest).slice(0, scan.wanted);
  return panel("Jobs", h("button", { onclick: reload }, "Refresh"),
    table(foundColumns(nowMs), jobs, keyOf, scan.noMatch()),
    scan.footer(),
    historyReach(extentsIn(scan), nowMs));
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openSearch(parameters) {
  const { text, tag, name, group, queue } = parameters;
  /** @type {Scan<Found> | undefined} */
  let scan;
  let hasLookedAgain = false;
  return {
    title: "Search",
    section: "search",
    search: parameters,
    async load(overview, isStale) {
      const filter = { text, tag, name, group };
      const sources = sourcesOf(overview, queue);
      if (!Object.values(filter).some(Boolean)) return;
      if (!scan || isStale) {
        scan?.stop();
        scan = await new Scan(sources, filter, scan?.wanted ?? PAGE_ROWS).run();
        hasLookedAgain = false;
        if (!scan.isComplete && scan.items.length < scan.wanted && !scan.fault) scan.goOn();
      } else if (!scan.isRunning && !hasLookedAgain) {
        // A job that had just ended was in no list, as workers record theirs once a second.
        const done = sources.filter(({ state }) => state === "done");
        scan.items.push(...(await new Scan(done, filter, PAGE_ROWS).run()).items);
        hasLookedAgain = true;
      }
    },
    render: (overview) => [
      heading(text ? `Search: ${text}` : "Search", filterChips(FILTERS, "search", parameters)),
      appStoreNotice(overview),
      scan ? resultsPanel(scan, overview.now_ms) : h("p", { class: "panel empty" },
        "The search box finds jobs that wait, run, have failed or are done."),
    ],
    close: () => scan?.stop(),
  };
}
