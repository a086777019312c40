// What any view may ask of the page as a whole: a redraw, a question, a notice, another address.

import { encode } from "./api.js";
import { byId, h, patch } from "./dom.js";

/** @typedef {import("./dom.js").Content} Content */

/** A notice of another tone is about work under way, and stays until that has ended. */
const NOTICE_MS = new Map([["good", 6000], ["bad", 20000]]);

/**
 * Announces "redraw" when only the view's own state has changed, "reload" when Redis's has, and
 * "loaded" when the page has caught up.
 */
export const changes = new EventTarget();

/** It waits for the caller to return, as drawing itself causes events such as `blur`. */
export function redraw() {
  queueMicrotask(() => changes.dispatchEvent(new Event("redraw")));
}

export function reload() {
  changes.dispatchEvent(new Event("reload"));
  return new Promise((resolve) => changes.addEventListener("loaded", resolve, { once: true }));
}

/** @param {string} view @param {import("./api.js").Parameters} parameters */
export function address(view, parameters = {}) {
  const query = String(encode(parameters));
  return `#${view}${query && "?"}${query}`;
}

/** @type {{text: string, tone: string, subject: string}[]} */
let notices = [];

/** @param {typeof notices} wanted */
function showNotices(wanted) {
  notices = wanted;
  patch(byId("toast"), notices.map(({ text, tone }) => h("p", { class: tone }, text)));
}

/**
 * Replaces the notice about the same subject, and those of work that went well.
 * @param {string} text @param {"good" | "bad" | "info" | "warn"} tone
 */
export function notify(text, tone, subject = "") {
  const notice = { text, tone, subject };
  const lasting = notices.filter((old) => old.subject !== subject && old.tone !== "good");
  const remove = () => showNotices(notices.filter((other) => other !== notice));
  showNotices([...lasting, notice]);
  if (NOTICE_MS.has(tone)) setTimeout(remove, NOTICE_MS.get(tone));
}

export function clearNotices() {
  showNotices([]);
}

function theDialog() {
  return /** @type {HTMLDialogElement} */ (byId("dialog"));
}

export function dismissDialog() {
  theDialog().close("");
  patch(theDialog());
}

/**
 * Shows a dialog, and tells whether its `action` button closed it.
 * @param {string} title
 * @param {Content} body
 * @param {string} [action]
 * @returns {Promise<boolean>}
 */
export function ask(title, body, action) {
  const dialog = theDialog();
  patch(dialog,
    h("h2", { id: "dialog-title" }, title),
    body,
    h("div", { class: "actions" },
      h("button", { autofocus: true, onclick: () => dialog.close("") }, action ? "Back" : "Close"),
      action && h("button", { class: "primary", onclick: () => dialog.close("yes") }, action)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
