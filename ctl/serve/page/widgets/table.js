// Rows and columns. On a phone each row becomes a card, whose cells carry their titles.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { redraw } from "../lib/screen.js";
import { steadyRows } from "./hold.js";
import { empty } from "./parts.js";

/** @typedef {import("../lib/dom.js").Content} Content */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {"main" | "number" | "wide" | "actions"} [kind]
 */

export const FOLDED_ROWS = 100;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} items
 * @param {(row: Row) => string} keyOf
 * @param {Content} whenEmpty
 */
export function table(columns, items, keyOf, whenEmpty) {
  const list = columns.map(({ title }) => title).join();
  const { rows, isHeld } = steadyRows(list, items.map((item) => h("tr", { key: keyOf(item) },
    columns.map(({ title, kind, cell }) =>
      h("td", { class: kind, "data-title": title }, cell(item))))));

  if (rows.length === 0) return empty(whenEmpty);
  return h("table", {},
    isHeld && h("caption", {}, "Held still under the pointer"),
    h("thead", {}, h("tr", {}, columns.map(({ title, kind }) =>
      h("th", { class: kind, scope: "col" }, h("span", {}, title))))),
    h("tbody", { "data-list": list }, rows));
}

/** Makes a `table` that keeps to its first rows until asked, as a thousand are slow to draw. */
export function foldedTable(most = FOLDED_ROWS) {
  let isFolded = true;
  const onclick = () => {
    isFolded = false;
    redraw();
  };
  /**
   * @template Row
   * @param {Column<Row>[]} columns @param {Row[]} rows @param {(row: Row) => string} keyOf
   * @param {Content} whenEmpty
   */
  return (columns, rows, keyOf, whenEmpty) => [
    table(columns, isFolded ? rows.slice(0, most) : rows, keyOf, whenEmpty),
    isFolded && rows.length > most && h("footer", {}, h("button", { onclick }, "Show all"),
      `These are ${most} of ${format.count(rows.length)}.`),
  ];
}
