// The parts that views are made of.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";

/** @typedef {import("../lib/dom.js").Content} Content */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */

/**
 * @typedef {object} Tile
 * @property {string} title
 * @property {string} value
 * @property {Content} [note]
 * @property {Tone | false} [tone]
 * @property {string} [href]
 */

/** @param {Content} content */
export function empty(content) {
  return h("p", { class: "empty" }, content);
}

/** @param {Content} title @param {Content[]} tools */
export function heading(title, ...tools) {
  return h("header", { class: "heading" },
    h("h1", {}, title), h("div", { class: "actions" }, ...tools));
}

/** @param {string} title @param {Content} tools @param {Content[]} content */
export function panel(title, tools, ...content) {
  return h("section", { class: "panel", key: title, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div", { class: "actions" }, tools)), ...content);
}

/** @param {Tile[]} items */
export function tiles(items) {
  return h("div", { class: "tiles" }, items.map(({ title, value, note, tone, href }) =>
    h(href ? "a" : "div", { class: "tile", href, key: title },
      h("span", {}, title), h("strong", { class: tone }, value), h("small", {}, note))));
}

/** @param {Record<string, Content>} items */
export function facts(items) {
  return h("dl", { class: "facts" }, Object.entries(items).map(([title, value]) =>
    value ? h("div", {}, h("dt", {}, title), h("dd", {}, value)) : null));
}

/** A space keeps it apart when it is read aloud. @param {string} text @param {Tone} tone */
export function badge(text, tone) {
  return h("span", {}, " ", h("span", { class: `badge ${tone}` }, text));
}

/** @param {Content} content */
export function muted(content) {
  return h("span", { class: "muted" }, content);
}

/** @param {Content} content */
export function aside(content) {
  return h("small", { class: "aside" }, content);
}

/** Two lines at most. @param {string} text */
export function clamped(text) {
  return h("span", { class: "clamped", title: text }, text);
}

/**
 * What is wrong, or out of the ordinary.
 * @param {Tone} tone @param {string} headline @param {Content} text @param {Content} [button]
 */
export function banner(tone, headline, text, button) {
  return h("p", { class: `banner ${tone}`, key: headline, role: tone === "bad" && "alert" },
    h("span", {}, h("b", {}, headline), " ", text), button);
}

/** @param {number} value */
export function amount(value) {
  return value ? format.count(value) : muted("0");
}

/** @param {number | null} ms @param {number} nowMs */
export function when(ms, nowMs) {
  if (!ms) return muted(format.NOTHING);
  return h("time", { title: format.moment(ms) }, format.relative(ms, nowMs));
}

/** @param {number} value @param {number} max @param {string} label */
export function meter(value, max, label) {
  return h("span", { class: "meter" },
    h("progress", { value, max: Math.max(max, 1), "aria-label": label }), label);
}

/** @param {string} name */
export function queueLink(name) {
  return h("a", { href: address("queue", { name }) }, name);
}

/**
 * The filters that are in force, each as a link to the view without it.
 * @param {Record<string, string>} titles by parameter
 * @param {string} view @param {Record<string, string>} parameters
 */
export function filterChips(titles, view, parameters) {
  return Object.entries(titles).filter(([name]) => parameters[name]).map(([name, title]) => h("a",
    { href: address(view, { ...parameters, [name]: "" }), title: "Remove this filter" },
    badge(`${title}: ${parameters[name]} ×`, "info")));
}

/** @param {{title: Content, href: string, isCurrent: boolean}[]} items @param {string} label */
export function tabs(items, label) {
  return h("nav", { class: "tabs", "aria-label": label }, items.map(({ title, href, isCurrent }) =>
    h("a", { href, "aria-current": isCurrent && "true" }, title)));
}

/**
 * Goes to a view, with what is entered as its `text`.
 * @param {string} view @param {Partial<Record<string, string>>} parameters @param {string} hint
 */
export function searchBox(view, parameters, hint) {
  /** @param {KeyboardEvent & {target: HTMLInputElement}} event */
  const search = ({ type, key, target }) => {
    const text = target.value.trim();
    const isWanted = type === "input" ? text === "" && parameters.text : key === "Enter";
    if (isWanted) location.assign(address(view, { ...parameters, text }));
  };
  return h("input", {
    type: "search", value: parameters.text, placeholder: hint, "aria-label": hint, maxlength: 200,
    key: view, onkeydown: search, oninput: search,
  });
}
