// One job, in whatever state it is.

import { Absence, AppFault, download, get, ignoring, sleep } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { notify, redraw } from "../lib/screen.js";
import { aside, empty, facts, heading, meter, panel, queueLink, when } from "../widgets/parts.js";
import { outputBlock, textBlock } from "../widgets/text.js";
import { retryAndDeleteJobs } from "./bulk.js";
import { appFaultBanner, appStoreNotice } from "./failed_stores.js";
import { historyReach } from "./job_list.js";
import { cancelButton, placeOf, reasonOf, stateBadge, tagLinks } from "./job_parts.js";

/** @typedef {import("../types.js").JobStatus} JobStatus */
/** @typedef {import("../types.js").Overview} Overview */
/** @typedef {import("../types.js").DoneExtent} DoneExtent */
/** @typedef {{job: JobStatus | null, histories?: DoneExtent[], isInterim?: boolean}} Finding */

const UNFINISHED = ["delayed", "ready", "running"];
/** A search of a long queue is work for Redis, so the page rests this many times as long. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 30000;

/**
 * @param {Record<string, string>} parameters @param {Overview} overview
 * @returns {Promise<JobStatus | null>}
 */
async function findInApp({ queue, id }, { app_store, queues }) {
  const names = queue ? [queue] : queues.filter((one) => one.app_failed).map(({ name }) => name);
  for (const name of app_store ? names : []) {
    const place = { queue: name, id, store: "app" };
    const failure = await get("failure", place).catch(ignoring(Absence));
    if (failure) return { ...failure, ...place, state: "failed" };
  }
  return null;
}

/** @param {import("../types.js").Attempt} attempt */
function attemptEntry({ attempt, cause, host, duration, ended_at, output, is_output_cut }) {
  const ran = duration === null ? "" : `, after ${format.duration(duration * 1000)}`;
  return h("article", { class: "attempt" },
    h("h3", {}, `Attempt ${attempt}`, aside(`${format.moment(ended_at * 1000)} on ${host}${ran}`)),
    h("p", {}, cause),
    output !== "" && outputBlock(output, is_output_cut));
}

/** @param {JobStatus} job */
function attemptsPanel({ attempts, failures = [], attempts_left_out, state, store }) {
  const [first, ...later] = (Array.isArray(attempts) ? attempts : failures).map(attemptEntry);
  if (!first) {
    return state === "failed" && !store && panel("Attempts", null, empty("None is recorded."));
  }
  return panel("Attempts", null, first,
    attempts_left_out ? h("p", { class: "attempt" },
      h("mark", {}, `… ${format.counted(attempts_left_out, "attempt")} not kept`)) : null,
    later);
}

/** @param {JobStatus} job @param {number} nowMs */
function factsOf(job, nowMs) {
  const { progress, tags = [], attempts } = job;
  /** @param {number | null | undefined} ms */
  const time = (ms) => (ms ? [when(ms, nowMs), aside(format.moment(ms))] : null);
  /** @param {number | null | undefined} ms */
  const duration = (ms) => typeof ms === "number" && format.duration(ms);
  return facts({
    Id: job.id,
    "Present step": job.step,
    Queue: queueLink(job.queue),
    Tags: tags.length > 0 && tagLinks(tags),
    Group: job.group,
    Batch: job.batch,
    Attempts: typeof attempts === "number" && format.count(attempts),
    Age: duration(job.age_ms),
    Due: time(job.due_ms),
    Waited: duration(job.wait_ms),
    "Running for": duration(job.running_ms),
    "Lost its worker": time(job.lapsed_ms),
    Progress: progress !== undefined && [meter(progress, 100, `${progress}%`), aside(job.note)],
    "Run time": duration(job.run_ms),
    Finished: time(job.finished_ms),
    Failed: time(job.failed_at_ms),
    Worker: job.worker,
  });
}

/** @param {JobStatus} job */
function payloadPanel({ queue, id, store, state, payload, payload_bytes = 0, is_cut }) {
  if (!payload) return null;
  const place = { queue, id, store, state: state === "failed" ? null : placeOf(state) };
  const save = () =>
    download("payload", place, `${id}.json`).catch((error) => notify(error.message, "bad"));
  return panel("Payload", h("button", { onclick: save }, `Download ${format.size(payload_bytes)}`),
    textBlock(format.indented(payload), is_cut));
}

/** @param {JobStatus} job @param {number} nowMs */
function renderJob(job, nowMs) {
  const { state, reason, error, exception, result, failed_at_ms } = job;
  return [
    heading([job.job || "Job", stateBadge(job.lapsed_ms ? "no worker" : state)],
      UNFINISHED.includes(state) && cancelButton(job),
      failed_at_ms ? retryAndDeleteJobs([{ ...job, reason: reason ?? "", failed_at_ms }]) : null),
    panel("Summary", null,
      reason && h("pre", { class: "reason bad" }, reasonOf({ reason, error })),
      factsOf(job, nowMs),
      state === "done" && h("footer", {}, "The data of a job that is done is not kept.")),
    result ? panel("Result", null, textBlock(format.indented(result))) : null,
    exception ? panel("Stack trace", null, textBlock(exception)) : null,
    attemptsPanel(job),
    payloadPanel(job),
  ];
}

/**
 * Gives what is known so far, and last what has been found. It tries both stores, and starts with
 * the one that the address names. A failure may pass from ours to the application's meanwhile.
 * @param {Record<string, string>} parameters @param {Overview} overview
 * @returns {AsyncGenerator<Finding>}
 */
async function* findJob(parameters, overview) {
  const { queue, id, store } = parameters;
  let job = store ? await findInApp(parameters, overview) : null;
  if (job) return yield { job };

  let reply = await get("job", { queue, id });
  // A job that keeps its result is known at once, but its name and payload may take a search.
  const search = UNFINISHED.includes(reply.job?.state) && !reply.job.payload ? 1 : null;
  if (search) {
    yield { job: reply.job, isInterim: true };
    reply = await get("job", { queue, id, search });
  } else if (reply.cursor !== null) {
    yield { job: null, isInterim: true };
    job = store ? null : await findInApp(parameters, overview);
  }
  while (!job && reply.cursor !== null) {
    yield { job: null, histories: reply.histories, isInterim: true };
    await sleep(reply.pause_ms);
    reply = await get("job", { queue, id, search, cursor: reply.cursor });
  }
  job ??= reply.job ?? await findInApp(parameters, overview);
  yield { job, histories: reply.histories };
}

/** @param {Finding | AppFault} finding @param {string} id @param {Overview} overview */
function renderFinding(finding, id, overview) {
  if (finding instanceof AppFault) return [heading("Job"), appFaultBanner(finding.message)];
  if (finding.job) return renderJob(finding.job, overview.now_ms);
  if (finding.isInterim && !finding.histories) return [heading("Job"), empty("Searching…")];
  return [
    heading("Job"),
    appStoreNotice(overview),
    panel("Not found", null,
      empty(finding.isInterim
        ? `No job has the id ${id}, unless it has only just ended…`
        : `No job has the id ${id}. It may have been cancelled or deleted, or done long ago.`),
      historyReach(finding.histories ?? [], overview.now_ms)),
  ];
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openJob(parameters) {
  /** @type {Finding | AppFault} */
  let finding = { job: null, isInterim: true };
  let latestSearch = 0;
  let nextSearchAt = 0;

  /** What is known so far replaces neither a job nor an earlier search's end. */
  const isOpenToInterim = () => !(finding instanceof AppFault) && finding.isInterim && !finding.job;

  /** @param {Overview} overview @param {(value?: unknown) => void} onNews */
  async function search(overview, onNews) {
    const [number, startedAt] = [++latestSearch, Date.now()];
    nextSearchAt = Infinity;
    try {
      for await (const found of findJob(parameters, overview)) {
        if (number !== latestSearch) return;
        if (!found.isInterim || isOpenToInterim()) finding = found;
        onNews();
        redraw();
      }
    } catch (error) {
      if (!(error instanceof AppFault)) throw error;
      if (number === latestSearch) finding = error;
    } finally {
      const restMs = Math.min(LONGEST_REST_MS, (Date.now() - startedAt) * REST_FACTOR);
      if (number === latestSearch) nextSearchAt = Date.now() + restMs;
    }
  }

  return {
    title: `Job ${parameters.id}`,
    section: parameters.store ? "failed" : "overview",
    // It is loaded with the first news, and a long search goes on behind it.
    async load(overview, isStale) {
      if (!isStale && Date.now() < nextSearchAt) return;
      await new Promise((resolve, reject) => search(overview, resolve).then(resolve, reject));
    },
    render: (overview) => renderFinding(finding, parameters.id, overview),
    close() {
      latestSearch++;
      nextSearchAt = 0;
    },
  };
}
