// What surrounds every view: the sections, the state of the connection, and signing in.

import { showShortcuts } from "./keys.js";
import { setToken } from "./lib/api.js";
import { sum } from "./lib/arrays.js";
import { h } from "./lib/dom.js";
import * as format from "./lib/format.js";
import { redraw, reload } from "./lib/screen.js";
import { maintenanceButton } from "./views/workers.js";
import { badge, banner, searchBox } from "./widgets/parts.js";

/** @typedef {import("./types.js").Overview} Overview */

const THEME_KEY = "queue-work-theme";
const THEMES = ["auto", "light", "dark"];

const SECTIONS = [
  ["overview", "Queues", "M4 6h16M4 12h12M4 18h7"],
  ["workers", "Workers", "M4 5h16v6H4zM4 13h16v6H4zM8 8h.01M8 16h.01"],
  ["failed", "Failed", "M12 4l9 16H3zM12 10v4M12 17h.01"],
  ["batches", "Batches", "M12 4l9 4.5-9 4.5L3 8.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5"],
  ["schedule", "Schedule", "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3 2"],
  ["names", "Names", "M5 20v-8M12 20V4M19 20V9"],
];

function theme() {
  return localStorage.getItem(THEME_KEY) ?? THEMES[0];
}

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

function nextTheme() {
  localStorage.setItem(THEME_KEY, THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length]);
  applyTheme();
  redraw();
}

/** @param {string | null} token */
function useToken(token) {
  setToken(token);
  reload();
}

function brand() {
  return h("a", { class: "brand", href: "#overview" },
    h("img", { src: "icon.svg", alt: "" }), h("span", {}, "queue-work"));
}

/** @param {string} current @param {Overview | null} overview */
function sections(current, overview) {
  /** @param {"failed" | "batches"} figure @param {import("./widgets/parts.js").Tone} tone */
  const total = (figure, tone) => {
    const value = sum(overview?.queues.map((queue) => queue[figure]) ?? []);
    return value > 0 && badge(format.compact(value), tone);
  };
  return h("nav", { class: "sections", "aria-label": "Sections" },
    SECTIONS.map(([name, title, d]) => h("a",
      { href: `#${name}`, "aria-current": name === current && "page" },
      h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d })),
      title,
      name === "failed" && total(name, "bad"),
      name === "batches" && total(name, "info"),
      name === "workers" && Boolean(overview?.silent_workers) && badge("silent", "bad"))));
}

/**
 * @param {import("./types.js").View} view @param {Overview | null} overview
 * @param {boolean} isLive
 */
export function sidebar({ section, search = {} }, overview, isLive) {
  return h("aside", { class: "sidebar" },
    brand(),
    searchBox("search", search, "Id, tag or text"),
    sections(section, overview),
    h("footer", {},
      h("p", { class: isLive ? "pulse good" : "pulse bad" },
        isLive ? "Live" : "Not live", overview?.is_read_only && ", read-only"),
      overview && h("p", { class: "server" }, overview.redis, " ", overview.prefix),
      h("button", { onclick: nextTheme }, `Theme: ${theme()}`),
      h("button", { class: "for-keyboard", onclick: showShortcuts }, "Shortcuts"),
      h("button", { onclick: () => useToken(null) }, "Sign out")));
}

/** @param {Error | null} outage @param {Overview | null} overview */
export function banners(outage, overview) {
  const stale = overview && ` What you see is from ${format.moment(overview.now_ms)}.`;
  return h("div", { class: "banners" },
    outage && banner("bad", `${outage.message}.`, ["Trying again.", stale]),
    overview?.is_down && banner("warn", "Down for maintenance.", "Workers take no new jobs.",
      maintenanceButton(true)));
}

/** @param {boolean} wasRefused */
export function signIn(wasRefused) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    useToken(String(new FormData(event.target).get("token")).trim());
  };
  return h("form", { class: "sign-in panel", onsubmit },
    brand(),
    h("p", {}, "Open the link that ", h("code", {}, "queue-ctl serve"),
      " printed, or enter its token."),
    h("label", {}, "Token", h("input", {
      name: "token", type: "password", autocomplete: "current-password", required: true,
      autofocus: true,
    })),
    wasRefused && h("p", { class: "bad", role: "alert" }, "The server does not accept that token."),
    h("button", { class: "primary" }, "Sign in"));
}
