// Lines over time. All charts share one cursor, which follows the pointer or the arrow keys.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { redraw } from "../lib/screen.js";

/** @typedef {{tone: string, values: (number | null)[]}} Line */
/** @typedef {Line & {title: string, overall: string}} Series */
/** @typedef {{firstMs: number, stepMs: number, count: number}} Axis */
/** @typedef {(value: number) => number} Scale */

/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} hint
 * @property {(value: number) => string} show
 * @property {number[]} units
 * @property {number} middle the share of the top value that stands halfway up
 */

const HEIGHT = 100;

/** @type {number | null} */
let cursor = null;

/** @param {number | null} index */
function moveCursor(index) {
  if (index === cursor) return;
  cursor = index;
  redraw();
}

/**
 * The least round number from `value` up, in the largest of the units that it reaches.
 * @param {number} value @param {number[]} units
 */
function roundUp(value, units) {
  const unit = units.findLast((size) => value >= size) ?? units[0];
  const power = unit * 10 ** Math.floor(Math.log10(Math.max(value / unit, 1)));
  return power * ([2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * Each unbroken run of values, as the points of a path.
 * @param {Line} series @param {Scale} scale
 */
function runsOf({ values }, scale) {
  /** @type {{from: number, to: number, points: string}[]} */
  const runs = [];
  values.forEach((value, x) => {
    if (value === null) return;
    const point = `${x},${(HEIGHT - scale(value) * HEIGHT).toFixed(1)}`;
    const run = runs.at(-1);
    if (run?.to === x - 1) Object.assign(run, { to: x, points: `${run.points} ${point}` });
    else runs.push({ from: x, to: x, points: `${point} ${point}` });
  });
  return runs;
}

/** @param {Line} series @param {Scale} scale */
function draw(series, scale) {
  const runs = runsOf(series, scale);
  const line = runs.map((run) => `M${run.points}`).join("");
  const area = runs.map(({ from, to, points }) => `M${from},${HEIGHT} ${points} ${to},${HEIGHT}`);
  return [
    h("path", { class: `area ${series.tone}`, d: area.join("") }),
    h("path", { class: `line ${series.tone}`, d: line }),
  ];
}

/** @param {Axis} axis @param {number} index @param {boolean} isExact */
function timeAt({ firstMs, stepMs }, index, isExact) {
  return new Date(firstMs + index * stepMs).toLocaleString(undefined, {
    weekday: stepMs >= 900000 ? "short" : undefined,
    hour: "2-digit",
    minute: "2-digit",
    second: isExact && stepMs < 60000 ? "2-digit" : undefined,
    hourCycle: "h23",
  });
}

/** @param {number} last */
function cursorListeners(last) {
  /** @param {number} index */
  const moveTo = (index) => moveCursor(Math.max(0, Math.min(last, Math.round(index))));
  /** @param {PointerEvent & {currentTarget: Element}} event */
  const follow = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    moveTo(((event.clientX - box.left) / box.width) * last);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo((cursor ?? last + 1) + step);
  };
  const leave = () => moveCursor(null);
  // A finger leaves as soon as it is lifted, so its reading stays until the next tap elsewhere.
  /** @param {PointerEvent} event */
  const onpointerleave = ({ pointerType }) => pointerType === "touch" || leave();
  return { onpointerdown: follow, onpointermove: follow, onpointerleave, onblur: leave, onkeydown };
}

/** @param {Line[]} lines */
function highestOf(lines) {
  return Math.max(0, ...lines.flatMap(({ values }) => values.map((value) => value ?? 0)));
}

/** A chart for a table's cell, with no scales. @param {string} label @param {Line[]} lines */
export function sparkline(label, lines) {
  const top = highestOf(lines) || 1;
  return h("svg", {
    class: "sparkline", viewBox: `0 0 ${lines[0].values.length - 1} ${HEIGHT}`,
    preserveAspectRatio: "none", role: "img", "aria-label": label,
  }, lines.flatMap((line) => draw(line, (value) => value / top)));
}

/** @param {Kind} kind @param {Axis} axis @param {Series[]} series */
export function chart({ title, hint, show, units, middle }, axis, series) {
  const last = axis.count - 1;
  const highest = highestOf(series);
  const top = roundUp(highest, units);
  /** @type {Scale} */
  const scale = (value) => (value / top) ** (Math.log(0.5) / Math.log(middle));
  const at = cursor === null ? null : Math.min(cursor, last);

  /** @param {Series} one */
  const reading = ({ values, overall }) => {
    if (at === null) return overall;
    const value = values[at];
    return value === null ? format.NOTHING : show(value);
  };
  return h("figure", { class: "chart", key: title },
    h("figcaption", {},
      h("h3", { title: hint }, title, at !== null && h("small", {}, timeAt(axis, at, true))),
      series.map((one) => h("span", { class: `legend ${one.tone}` },
        h("span", {}, one.title), " ", h("b", {}, reading(one))))),
    h("div", { class: "scale" }, [top, top * middle, 0].map((value) =>
      h("span", {}, highest > 0 && value > 0 ? show(value) : value ? "" : "0"))),
    h("svg", {
      viewBox: `0 0 ${last} ${HEIGHT}`, preserveAspectRatio: "none", tabindex: 0, role: "img",
      "aria-label": `${title}. ${hint}`, ...cursorListeners(last),
    },
    h("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0,${y}H${last}`).join("") }),
    series.toReversed().flatMap((one) => draw(one, scale)),
    at !== null && h("path", { class: "cursor", d: `M${at},0V${HEIGHT}` })),
    h("div", { class: "times" }, [0, last / 2, last].map((index) =>
      h("span", {}, timeAt(axis, index, false)))));
}
