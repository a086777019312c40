// Keyboard shortcuts. Everything can also be reached with Tab.

import { h } from "./lib/dom.js";
import { ask } from "./lib/screen.js";

const HELP = {
  "1 – 6": "Go to a section",
  "j, k": "Next and previous row",
  Enter: "Open the row",
  x: "Select the row",
  "/": "Search",
  Esc: "Leave the search box",
  "←, →": "Read a focused chart",
  "?": "This list",
};

export function showShortcuts() {
  ask("Keyboard shortcuts", h("dl", { class: "shortcuts" }, Object.entries(HELP).map(
    ([keys, meaning]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, meaning)])));
}

/** @param {ParentNode | null | undefined} root @param {string} selector */
function find(root, selector) {
  return /** @type {HTMLElement | null | undefined} */ (root?.querySelector(selector));
}

function focusedRow() {
  return document.activeElement?.closest("tbody tr");
}

/** @param {number} step */
function moveRow(step) {
  const rows = [...document.querySelectorAll("main tbody tr:has(a, button)")];
  const row = focusedRow();
  const next = rows[row ? rows.indexOf(row) + step : 0];
  (find(next, "a") ?? find(next, "button"))?.focus();
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  j: () => moveRow(1),
  k: () => moveRow(-1),
  x: () => find(focusedRow(), "body:not(.read-only) [type=checkbox]")?.click(),
  "/": () => (find(document, "main [type=search]") ?? find(document, "[type=search]"))?.focus(),
  "?": showShortcuts,
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || find(document, "dialog[open]")) return;

  const field = find(document, ":is(input:not([type=checkbox]), select):focus");
  if (field) {
    if (event.key !== "Escape") return;
    event.preventDefault(); // Or the browser would clear the search.
    field.blur();
    return;
  }
  const section = /^\d$/.test(event.key) && find(document, `.sections a:nth-child(${event.key})`);
  const shortcut = section ? () => section.click() : SHORTCUTS[event.key];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
}
