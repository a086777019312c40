// Lists that may be too long to read at once.

import { AppFault, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { notify, redraw } from "../lib/screen.js";

/** @typedef {import("../lib/api.js").Parameters} Parameters */
/** One place to read, such as a state of a queue. @typedef {{route: string} & Parameters} Source */

export const PAGE_ROWS = 50;
/** A busy server's slices are short, so a round takes up to this many for a page's worth. */
const MOST_SLICES = 10;

/**
 * Reads some sources, in rounds. A round takes in PAGE_ROWS more of them, and reads a slice of each
 * so far. So if the sources come in the order of their best items, N rounds find the best N pages.
 * Each item gains the members of its source.
 * @template [Item=any]
 */
export class Scan {
  /**
   * @param {Source[]} sources
   * @param {Parameters} filter
   * @param {number} wanted how many items are enough for now
   */
  constructor(sources, filter, wanted) {
    this.filter = filter;
    this.wanted = wanted;
    this.untouched = [...sources];
    /** The others that have more. @type {Map<Source, string | number | null>} */
    this.cursors = new Map();
    /** The latest reply from each. @type {Map<Source, any>} */
    this.replies = new Map();
    /** @type {Item[]} */
    this.items = [];
    this.readCount = 0;
    this.roundsLeft = 0;
    this.isRunning = false;
    /** Why a source could not be read in the last round. */
    this.fault = "";
  }

  get isComplete() {
    return this.cursors.size + this.untouched.length === 0;
  }

  /** @param {Source} source */
  async readPage(source) {
    const { route, ...place } = source;
    for (let slices = 0, read = 0; slices < MOST_SLICES && read < PAGE_ROWS; slices++) {
      const cursor = this.cursors.get(source);
      const slice = await get(route, { ...this.filter, ...place, cursor });
      for (const item of slice.items) this.items.push({ ...item, ...place });
      read += slice.read;
      this.readCount += slice.read;
      this.replies.set(source, slice);
      if (slice.cursor === null) {
        this.cursors.delete(source);
        return;
      }
      this.cursors.set(source, slice.cursor);
    }
  }

  /** An application that fails is not asked again, and does not keep the rest from being read. */
  async readRound() {
    for (const source of this.untouched.splice(0, PAGE_ROWS)) this.cursors.set(source, null);
    const readable = () => [...this.cursors.keys()].filter(({ store }) => !(store && this.fault));
    for (const source of readable()) {
      if (source.store && this.fault) continue;
      await this.readPage(source).catch((error) => {
        if (!(error instanceof AppFault)) throw error;
        this.fault = error.message;
      });
    }
    return readable().length + this.untouched.length > 0;
  }

  /** @param {number} rounds @param {() => void} onProgress */
  async run(rounds = 1, onProgress = () => {}) {
    this.roundsLeft = rounds;
    this.isRunning = true;
    this.fault = "";
    try {
      do onProgress();
      while (await this.readRound() && --this.roundsLeft > 0 && this.items.length < this.wanted);
    } finally {
      this.isRunning = false;
    }
    return this;
  }

  stop() {
    this.roundsLeft = 0;
  }

  noMatch() {
    return this.isComplete ? "No job matches." : "No match so far.";
  }

  async goOn() {
    if (this.items.length >= this.wanted) this.wanted += PAGE_ROWS;
    await this.run(Infinity, redraw).catch((error) => notify(error.message, "bad"));
    redraw();
  }

  /** Says how far it has come, if not to the end. @param {number} [total] if it is known */
  footer(total) {
    const hasEnough = this.items.length >= this.wanted;
    if (this.isComplete && this.items.length <= this.wanted) return null;

    const onclick = () => (this.isRunning ? this.stop() : this.goOn());
    const share = total === undefined || total < this.readCount
      ? format.counted(this.readCount, "job")
      : `${format.count(this.readCount)} of ${format.counted(total, "job")}`;
    return h("footer", {},
      h("button", { onclick }, this.isRunning ? "Stop" : hasEnough ? "Show more" : "Read on"),
      !hasEnough && `This covers ${share}.`,
      this.fault !== "" && h("span", { class: "bad" }, this.fault));
  }
}
