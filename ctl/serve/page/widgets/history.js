// The four charts of a job name, a queue, or all queues together.

import { get } from "../lib/api.js";
import { sum } from "../lib/arrays.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";
import { chart } from "./chart.js";
import { empty, panel, tabs } from "./parts.js";

/** @typedef {import("../types.js").History} History */
/** @typedef {import("../types.js").Outcomes} Outcomes */
/** @typedef {import("./chart.js").Series} Series */

export const NOTHING_ENDED = "No job has ended in this time.";

const RANGES = { "10m": "10 min", "2h": "2 hours", "1d": "24 hours", "7d": "7 days" };
/** @type {Record<string, number>} */
const MINUTES_IN = { m: 1, h: 60, d: 1440 };
const SHORTEST_STEP_MS = 5000;
const RATES = { show: format.rate, units: [1 / 3600, 1 / 60, 1], middle: 0.5 };
// The scale of times is squeezed at the top, or the longest would flatten the mean.
const TIMES = { show: format.duration, units: [1, 1000, 60000, 3600000, 86400000], middle: 0.1 };

/** @param {string} duration such as 90m */
function minutesOf(duration) {
  return parseFloat(duration) * MINUTES_IN[duration.slice(-1)] || 0;
}

/** The shortest range that covers what the address asks for. @param {{range?: string}} wanted */
export function rangeOf({ range = "" }) {
  return Object.keys(RANGES).find((known) => minutesOf(known) >= minutesOf(range)) ?? "7d";
}

/** @param {string} view @param {Record<string, string>} parameters */
export function rangeTabs(view, parameters) {
  return tabs(Object.entries(RANGES).map(([range, title]) => ({
    title,
    href: address(view, { ...parameters, range }),
    isCurrent: range === rangeOf(parameters),
  })), "Range");
}

/** @param {{range?: string}} parameters @param {string} [queue] @returns {Promise<History>} */
export function loadHistory(parameters, queue) {
  return get("history", { range: rangeOf(parameters), queue });
}

/** @param {Outcomes} history @param {"done" | "failed" | "retried"} outcome @param {string} tone */
function rates({ now_ms, first_ms, step_ms, points }, outcome, tone) {
  const counts = points.map((point) => point[outcome]);
  const values = counts.map((count, index) => {
    // Workers report once a second, so a step that has only just begun says little.
    const filledMs = Math.min(step_ms, now_ms - first_ms - index * step_ms);
    return filledMs < SHORTEST_STEP_MS ? null : (count * 1000) / filledMs;
  });
  return { title: outcome, tone, values, overall: format.count(sum(counts)) };
}

/** @param {History} history @param {"wait" | "run"} measure */
function durations({ points }, measure) {
  const times = points.map((point) => point[measure]);
  const total = sum(times.map(({ count }) => count));
  return [
    {
      title: "mean", tone: "info",
      values: times.map(({ count, sum_ms }) => (count ? sum_ms / count : null)),
      overall: format.duration(total ? sum(times.map(({ sum_ms }) => sum_ms)) / total : null),
    },
    {
      title: "longest", tone: "faint",
      values: times.map(({ count, longest_ms }) => (count ? longest_ms : null)),
      overall: format.duration(total ? Math.max(...times.map((time) => time.longest_ms)) : null),
    },
  ];
}

/** @param {Outcomes} history @param {Series[]} wait @param {Series[]} run */
export function charts(history, wait, run) {
  const axis = { firstMs: history.first_ms, stepMs: history.step_ms, count: history.points.length };
  const waitHint = "From when a job was due to the start of its first attempt.";
  return h("div", { class: "charts" },
    chart({ title: "Throughput", hint: "Jobs done.", ...RATES }, axis,
      [rates(history, "done", "good")]),
    chart({ title: "Failures", hint: "Jobs that failed for good, and attempts retried.", ...RATES },
      axis,
      [rates(history, "failed", "bad"), rates(history, "retried", "warn")]),
    chart({ title: "Wait", hint: waitHint, ...TIMES }, axis, wait),
    chart({ title: "Run time", hint: "Of every attempt.", ...TIMES }, axis, run));
}

/** @param {History} history @param {string} view @param {Record<string, string>} parameters */
export function historyPanel(history, view, parameters) {
  const { name: queue, range } = parameters;
  const byName = h("a", { href: address("names", { queue, range }) }, "By job name");
  return panel("History", [byName, rangeTabs(view, parameters)],
    history.points.some(({ run, failed }) => run.count + failed > 0)
      ? charts(history, durations(history, "wait"), durations(history, "run"))
      : empty(NOTHING_ENDED));
}
