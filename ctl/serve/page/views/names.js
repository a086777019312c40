// Figures for each job name: which kind of job is frequent, slow or failing.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";
import { sparkline } from "../widgets/chart.js";
import { NOTHING_ENDED, charts, rangeOf, rangeTabs } from "../widgets/history.js";
import {
  amount, aside, empty, filterChips, heading, panel, queueLink, tabs,
} from "../widgets/parts.js";
import { foldedTable } from "../widgets/table.js";

/** @typedef {import("../types.js").Names} Names */
/** @typedef {import("../types.js").NameFigures} NameFigures */
/** @typedef {import("../types.js").Figures} Figures */

/** Stands for all the names beyond those that a queue keeps apart. */
const OTHER = "(other)";
/** With more, a small chart in each row would make the reply too large. */
const MOST_QUEUES_WITH_TRENDS = 20;

/** @type {[keyof Figures, string][]} */
const ORDERS = [["count", "Busiest"], ["failed", "Failing"], ["run_p95_ms", "Slowest"]];

/**
 * @param {string} title @param {"wait" | "run"} measure
 * @returns {import("../widgets/table.js").Column<NameFigures>}
 */
function timeColumn(title, measure) {
  return { title, kind: "number", cell: (row) => [
    format.duration(row[`${measure}_median_ms`]),
    aside(`95%: ${format.duration(row[`${measure}_p95_ms`])}`),
  ] };
}

/** @param {string} [range] @returns {import("../widgets/table.js").Column<NameFigures>[]} */
function nameColumns(range) {
  return [
    { title: "Name", kind: "main", cell: ({ queue, job }) =>
      h("a", { href: address("name", { queue, job, range }) }, job) },
    { title: "Queue", cell: (row) => queueLink(row.queue) },
    { title: "Attempts", kind: "number", cell: (row) => amount(row.count) },
    { title: "Failed", kind: "number", cell: ({ failed }) =>
      h("span", { class: failed > 0 && "bad" }, amount(failed)) },
    timeColumn("Median wait", "wait"),
    timeColumn("Median run", "run"),
    { title: "Trend", cell: ({ points }) => points && sparkline("Attempts and failures", [
      { tone: "info", values: points.map(({ count }) => count) },
      { tone: "bad", values: points.map(({ failed }) => failed || null) },
    ]) },
  ];
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openNames(parameters) {
  const { queue, range } = parameters;
  const [order] = ORDERS.find(([figure]) => figure === parameters.order) ?? ORDERS[0];
  const folded = foldedTable();
  /** @type {Names} */
  let names;
  const orderTabs = tabs(ORDERS.map(([figure, title]) => ({
    title, href: address("names", { ...parameters, order: figure }), isCurrent: figure === order,
  })), "Order");

  return {
    title: "Job names",
    section: "names",
    async load({ queues }) {
      const series = queue || queues.length <= MOST_QUEUES_WITH_TRENDS ? 1 : null;
      names = await get("names", { queue, range: rangeOf(parameters), series });
    },
    render: () => [
      heading("Job names", filterChips({ queue: "Queue" }, "names", parameters)),
      panel("Figures", [orderTabs, rangeTabs("names", parameters)],
        folded(nameColumns(range),
          names.items.toSorted((a, b) => (b[order] ?? 0) - (a[order] ?? 0)),
          (row) => JSON.stringify([row.queue, row.job]), NOTHING_ENDED)),
    ],
  };
}

/** @param {NameFigures} figures @param {"wait" | "run"} measure */
function percentiles(figures, measure) {
  /** @param {string} title @param {string} tone @param {keyof Figures} figure */
  const series = (title, tone, figure) => ({
    title, tone,
    values: (figures.points ?? []).map((point) => point[figure]),
    overall: format.duration(figures[figure]),
  });
  return [
    series("median", "info", `${measure}_median_ms`), series("95%", "faint", `${measure}_p95_ms`),
  ];
}

/** @param {Record<string, string>} parameters @returns {import("../types.js").View} */
export function openName(parameters) {
  const { queue = "default", job = OTHER } = parameters;
  /** @type {Names} */
  let names;
  const links = job !== OTHER && [
    h("a", { href: address("search", { queue, name: job }) }, "Its jobs"),
    h("a", { href: address("failed", { queue, job }) }, "Its failed jobs"),
  ];
  return {
    title: job,
    section: "names",
    async load() {
      names = await get("names", { queue, job, range: rangeOf(parameters) });
    },
    render() {
      const [figures] = names.items;
      return [
        heading([job, aside(["on ", queueLink(queue)])], links),
        panel("History", rangeTabs("name", parameters), figures?.points
          ? charts({ ...names, points: figures.points },
            percentiles(figures, "wait"), percentiles(figures, "run"))
          : empty(NOTHING_ENDED)),
      ];
    },
  };
}
