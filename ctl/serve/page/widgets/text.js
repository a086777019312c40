// Long texts, with their cuts marked.

import { h } from "../lib/dom.js";
import { aside } from "./parts.js";

/**
 * What a program printed. It opens at its end, where the error is.
 * @param {string} output @param {boolean} [isCut] whether its start is missing
 */
export function outputBlock(output, isCut) {
  return h("div", {},
    isCut && aside(h("mark", {}, "The start of the output was not kept.")),
    h("div", { class: "output", tabindex: 0, role: "group", "aria-label": "Output" },
      h("pre", {}, output)));
}

/** @param {string} text @param {boolean} [isCut] whether its end is missing */
export function textBlock(text, isCut) {
  return h("pre", { tabindex: 0 }, text, isCut && h("mark", {}, "\n… the rest is in the download"));
}
