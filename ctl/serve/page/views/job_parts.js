// What every view shows of a job, and cancelling one.

import { h } from "../lib/dom.js";
import { address } from "../lib/screen.js";
import { action } from "../widgets/action.js";
import { aside, badge, facts } from "../widgets/parts.js";

/** @typedef {import("../types.js").JobName} JobName */
/** @typedef {JobName & {state: string, data?: string, cursor?: string}} WaitingJob */

const MOST_TAGS = 4;
/** A worker stops a job in a second or two, if it can. */
const STOPPING_MS = 6000;

/** @type {Record<string, import("../widgets/parts.js").Tone>} */
const TONES = {
  running: "info", done: "good", failed: "bad", lost: "bad", cancelled: "warn", "no worker": "warn",
};

/** @param {string} state */
export function stateBadge(state) {
  const name = state === "reserved" ? "running" : state;
  return badge(name, TONES[name] ?? "plain");
}

/** The name that the routes have for a state. @param {string} state */
export function placeOf(state) {
  return state === "running" ? "reserved" : state;
}

/** @param {string[]} tags */
export function tagLinks(tags) {
  return tags.map((tag) =>
    h("a", { class: "tag", href: address("search", { tag }) }, badge(tag, "plain")));
}

/** @param {JobName} job */
export function jobTitle({ queue, id, job, store, tags = [] }) {
  return [
    h("a", { href: address("job", { queue, id, store }) }, job || "(no name)"),
    aside(id),
    ...tagLinks(tags.slice(0, MOST_TAGS)),
  ];
}

/** @param {{reason: string, error?: string}} failure */
export function reasonOf({ reason, error }) {
  return error ? `${reason}: ${error}` : reason;
}

/** @param {import("../widgets/action.js").Work} work @param {WaitingJob} job */
async function cancel(work, { queue, id, job, state, cursor }) {
  const place = { queue, id, state: placeOf(state), cursor };
  let reply = await work.send("cancel", place);
  while (reply.result === "searching") {
    work.report(`Looking for ${job}…`);
    reply = await work.send("cancel", { ...place, search: reply.search });
  }

  const { result, worker, order } = reply;
  if (result === "deleted") return `Cancelled ${job} before it ran`;
  if (result === "gone" && work.wasInDoubt) return `${job} is no longer in the queue`;
  if (result === "gone") throw new Error(`Not cancelled: ${job} had already left the queue`);
  if (result === "runs_on") {
    throw new Error(`Deleted ${job}, but it runs on: its worker cannot be told to stop it`);
  }
  work.report(`Deleted ${job}; waiting for its worker to stop it…`);
  const last = await work.watch("stopping", { id, worker, order },
    (seen) => seen.state === "stopped", STOPPING_MS);
  if (last?.state === "stopped") return `Stopped and deleted ${job}`;
  throw new Error(last?.state === "running"
    ? `Deleted ${job}, but it still runs: a handler that has other jobs is not killed`
    : `Deleted ${job}, but its worker has not answered, so it may still be running`);
}

/** @param {WaitingJob} job */
export function cancelButton(job) {
  return action({
    label: "Cancel job",
    subject: `job ${job.id}`,
    run: (work) => cancel(work, job),
    isDangerous: true,
    question: {
      title: `Cancel ${job.job}?`,
      about: [facts({ Id: job.id, Queue: job.queue, Tags: job.tags?.join(", "), Data: job.data })],
      warning: "It is deleted, and cannot be retried. If it runs, its worker is told to stop it.",
    },
  });
}
