// Buttons that change something. Each names what it acts on, acts once, and says what came of it.

import { AppFault, Doubt, Outage, get, ignoring, post, sleep } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, notify, redraw, reload } from "../lib/screen.js";

/** @typedef {import("../lib/api.js").Parameters} Parameters */

/**
 * @typedef {object} Change
 * @property {string} label
 * @property {string} subject what it acts on, which takes one change at a time
 * @property {(work: Work) => Promise<string>} run gives what to tell the user
 * @property {{title: string, warning: string, about?: import("../lib/dom.js").Item[]}} [question]
 * @property {boolean} [isDangerous]
 */

const DOUBLE_CLICK_MS = 500;
const PAUSE_MS = 500;
/** Later than this, a change that is sent again would surprise whoever asked for it. */
const PERSISTENCE_MS = 120000;

/** @type {Set<string>} */
const busySubjects = new Set();

/** A change that is under way. */
export class Work {
  /** @param {Change} change */
  constructor({ label, subject }) {
    this.label = label;
    this.subject = subject;
    /** Whether a request may have been carried out with its answer lost. */
    this.wasInDoubt = false;
  }

  /** @param {string} text */
  report(text) {
    notify(text, "info", this.subject);
  }

  /**
   * Every change is safe to repeat, so the way to learn what became of one is to send it again.
   * @param {string} route @param {Parameters} parameters
   */
  async send(route, parameters = {}) {
    const deadline = Date.now() + PERSISTENCE_MS;
    for (let isInDoubt = false; ; await sleep(PAUSE_MS)) {
      const reply = await post(route, parameters).catch((error) => error);
      if (!(reply instanceof Error)) return reply;

      const doubt = `${this.label}: the outcome is unknown (${reply.message}).`;
      if (reply instanceof Doubt) isInDoubt = this.wasInDoubt = true;
      if (reply instanceof AppFault || (isInDoubt && Date.now() > deadline)) throw new Error(doubt);
      if (!isInDoubt || !(reply instanceof Outage)) throw reply;
      notify(`${doubt} Finding out…`, "warn", this.subject);
    }
  }

  /**
   * Reads a route until its answer will do. When time is up it gives the last, or null for none.
   * @param {string} route @param {Parameters} parameters @param {(reply: any) => boolean} willDo
   */
  async watch(route, parameters, willDo, timeoutMs = PERSISTENCE_MS) {
    for (const deadline = Date.now() + timeoutMs; ; await sleep(PAUSE_MS)) {
      const reply = await get(route, parameters).catch(ignoring(Outage));
      if ((reply && willDo(reply)) || Date.now() > deadline) return reply;
    }
  }
}

/** The subject stays busy until the page shows its new state. @param {Change} change */
async function perform(change) {
  const { subject } = change;
  const doubleClick = sleep(DOUBLE_CLICK_MS);
  busySubjects.add(subject);
  redraw();
  await change.run(new Work(change)).then(
    (result) => notify(result, "good", subject), (error) => notify(error.message, "bad", subject));
  await Promise.all([reload(), doubleClick]);
  busySubjects.delete(subject);
  redraw();
}

/** A read-only dashboard shows none. @param {Change} change */
export function action(change) {
  const { label, subject, question, isDangerous } = change;
  const isConfirmed = () => !question
    || ask(question.title, [question.about, h("p", {}, question.warning)], label);
  const onclick = async () => {
    if (!busySubjects.has(subject) && await isConfirmed()) await perform(change);
  };
  return h("button", {
    class: isDangerous ? "change danger" : "change",
    "aria-disabled": busySubjects.has(subject) && "true",
    onclick,
  }, label);
}

/**
 * Pause or Resume, whichever changes the state.
 * @param {string} subject @param {boolean} isPaused @param {Parameters} parameters
 * @param {{routeSuffix?: string, labelSuffix?: string}} options
 */
export function pauseAction(subject, isPaused, parameters, options = {}) {
  const { routeSuffix = "", labelSuffix = "" } = options;
  const verb = isPaused ? "Resume" : "Pause";
  return action({
    label: verb + labelSuffix,
    subject,
    run: (work) =>
      work.send(verb.toLowerCase() + routeSuffix, parameters).then(() => `${verb}d ${subject}`),
  });
}

/** The second half of a double click would land on whatever the first half brought up. */
export function ignoreRepeats() {
  /** @param {Event} event @param {boolean} isRepeat */
  const drop = (event, isRepeat) => {
    if (!(isRepeat && event.target instanceof Element && event.target.closest("a, button"))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", (event) => drop(event, event.detail > 1), true);
  addEventListener("keydown", (event) => drop(event, event.repeat && event.key === "Enter"), true);
}
