// The list under the pointer holds still, so that a click lands on the row that it was meant for.
// Its figures stay fresh, but no row comes, goes or changes places until the pointer leaves.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/screen.js";

/** @typedef {import("../lib/dom.js").Shape} Shape */

/** The rows on the screen, by the name of their list. @type {Map<string, Shape[]>} */
const drawn = new Map();
/** @type {Element | null} */
let pointedRow = null;

function heldList() {
  return pointedRow?.parentElement?.dataset.list;
}

/** @param {Element | null} row */
function pointAt(row) {
  const before = heldList();
  pointedRow = row;
  if (before !== undefined && before !== heldList()) redraw();
}

/** A finger counts as pointing at what it touched last. */
export function watchPointer() {
  for (const type of ["pointermove", "pointerdown", "wheel"]) {
    addEventListener(type, ({ target }) =>
      pointAt(target instanceof Element ? target.closest("[data-list] > tr") : null));
  }
  document.documentElement.addEventListener("mouseleave", () => pointAt(null));
  addEventListener("keydown", () => pointAt(null));
  addEventListener("hashchange", () => {
    pointedRow = null;
    drawn.clear();
  });
}

/** @param {Shape} row */
function keyOf(row) {
  return row.attributes.key;
}

/**
 * The rows to draw in place of those `wanted`. One that has left the list is marked as gone.
 * @param {string} list @param {Shape[]} wanted
 */
export function steadyRows(list, wanted) {
  const old = (list === heldList() && drawn.get(list)) || [];
  const isHeld = old.some((row, index) => !wanted[index] || keyOf(wanted[index]) !== keyOf(row));
  const fresh = new Map(wanted.map((row) => [keyOf(row), row]));
  const rows = isHeld
    ? old.map((row) =>
      fresh.get(keyOf(row)) ?? h("tr", { key: keyOf(row), class: "gone" }, row.children))
    : wanted;
  drawn.set(list, rows);
  return { rows, isHeld };
}

/**
 * Makes up for what `draw` adds or removes above the row under the pointer: by scrolling, and
 * where the page cannot scroll so far, by shifting it.
 * @param {() => void} draw
 */
export function keepingRowInPlace(draw) {
  const row = pointedRow;
  const top = () => row?.getBoundingClientRect().top ?? 0;
  const before = top();
  const main = document.querySelector("main");
  main?.style.removeProperty("top");
  draw();
  if (!row?.isConnected || top() === before) return;
  scrollBy(0, top() - before);
  main?.style.setProperty("top", `${before - top()}px`);
}
