// Retrying and deleting failed jobs.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { action } from "../widgets/action.js";
import { aside, clamped } from "../widgets/parts.js";
import { reasonOf } from "./job_parts.js";

/** @typedef {import("../lib/api.js").Parameters} Parameters */
/** @typedef {import("../types.js").FailedJob} FailedJob */

const IDS_PER_REQUEST = 200;
const NAMED_JOBS = 5;

/**
 * The server does a slice at a time.
 * @param {import("../widgets/action.js").Work} work
 * @param {string} route @param {string} participle @param {Parameters[]} choices
 */
async function actOn(work, route, participle, choices) {
  let count = 0;
  let gone = 0;
  /** @param {Error} error */
  const giveUp = (error) => {
    if (count === 0) throw error;
    throw new Error(`${participle} ${format.counted(count, "job")}, and then: ${error.message}`);
  };
  for (const choice of choices) {
    let cursor = null;
    do {
      /** @type {{count: number, gone?: number, cursor?: string | null}} */
      const slice = await work.send(route, { ...choice, cursor }).catch(giveUp);
      count += slice.count;
      gone += slice.gone ?? 0;
      cursor = slice.cursor ?? null;
      work.report(`${participle} ${format.count(count)} so far; keep this open`);
    } while (cursor !== null);
  }
  // The count was lost with the answer.
  if (work.wasInDoubt) return `${participle}: none of those jobs is left`;
  return `${participle} ${format.counted(count, "job")}`
    + (gone > 0 ? `; ${format.count(gone)} had been retried or deleted already` : "");
}

/**
 * @param {Parameters[]} choices a queue of a store each, with ids or a filter
 * @param {string} which for the question, as in "Delete 3 jobs?"
 * @param {import("../lib/dom.js").Item[]} about tells more of them
 * @param {string} suffix of the labels
 */
export function retryAndDelete(choices, which, about, suffix = "") {
  const subject = String(choices.map(({ queue, id, job, cause }) => [queue, id, job, cause]));
  const warning = "Each goes to the back of its queue, with all its tries.";
  const isByFilter = choices.some((choice) => !choice.id);
  return [
    action({
      label: `Retry${suffix}`,
      subject,
      run: (work) => actOn(work, "retry", "Retried", choices),
      question: isByFilter ? { title: `Retry ${which}?`, about, warning } : undefined,
    }),
    action({
      label: `Delete${suffix}`,
      subject,
      run: (work) => actOn(work, "forget", "Deleted", choices),
      question: { title: `Delete ${which}?`, about, warning: "This cannot be undone." },
      isDangerous: true,
    }),
  ];
}

/**
 * The time of each failure goes with its id, so a job that has failed anew is left alone.
 * @param {FailedJob[]} jobs
 */
function choicesOf(jobs) {
  /** @type {{queue: string, store?: string, id: string[], failed_at_ms: number[]}[]} */
  const choices = [];
  for (const { queue, store, id, failed_at_ms } of jobs) {
    let choice = choices.find((open) =>
      open.queue === queue && open.store === store && open.id.length < IDS_PER_REQUEST);
    if (!choice) choices.push(choice = { queue, store, id: [], failed_at_ms: [] });
    choice.id.push(id);
    choice.failed_at_ms.push(failed_at_ms);
  }
  return choices;
}

/** @param {FailedJob[]} jobs @param {string} [suffix] of the labels */
export function retryAndDeleteJobs(jobs, suffix) {
  const about = [
    ...jobs.slice(0, NAMED_JOBS).map((job) => h("p", {},
      h("b", {}, job.job), ` on ${job.queue}`, aside(job.id), aside(clamped(reasonOf(job))))),
    jobs.length > NAMED_JOBS && h("p", {}, `and ${format.count(jobs.length - NAMED_JOBS)} more`),
  ];
  return retryAndDelete(choicesOf(jobs), format.counted(jobs.length, "job"), about, suffix);
}
