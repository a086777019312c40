// Rows that are ticked for an action. They are known by their keys, and so outlast a fresh list.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/screen.js";

/** @template Row */
export class Selection {
  /** @param {(row: Row) => string} keyOf */
  constructor(keyOf) {
    this.keyOf = keyOf;
    /** @type {Set<string>} */
    this.keys = new Set();
  }

  /** Those of the rows that are ticked. @param {Row[]} rows */
  among(rows) {
    return rows.filter((row) => this.keys.has(this.keyOf(row)));
  }

  /**
   * One box for all these rows. A read-only dashboard shows none.
   * @param {Row[]} rows @param {string} name @param {import("../lib/dom.js").Content} [text]
   */
  checkbox(rows, name, text) {
    const checked = this.among(rows).length === rows.length;
    const onchange = () => {
      for (const row of rows) this.keys[checked ? "delete" : "add"](this.keyOf(row));
      redraw();
    };
    return h("label", { class: "checkbox change" },
      h("input", { type: "checkbox", checked, onchange, "aria-label": name }), text);
  }
}

/** Stays in sight while the list scrolls. @param {import("../lib/dom.js").Content} buttons */
export function selectionBar(buttons) {
  return h("div", { class: "actions selection" }, buttons);
}
