// A queue's groups, the largest first.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { address } from "../lib/screen.js";
import { pauseAction } from "../widgets/action.js";
import { amount, badge, muted, panel, searchBox } from "../widgets/parts.js";
import { table } from "../widgets/table.js";

/** @typedef {import("../types.js").Group} Group */
/** @typedef {{items: Group[], has_more: boolean}} Groups */

/** @param {Group} group */
function titleOf({ name }) {
  return name || "(no value)";
}

/** @param {Group} group */
function groupBadges({ is_paused, resumes_in_ms, max_rate, max_running, is_ordered }) {
  const pause = resumes_in_ms ? `paused for ${format.duration(resumes_in_ms)}` : "paused";
  return [
    is_paused && badge(pause, "warn"),
    max_rate ? badge(`max ${max_rate}`, "info") : null,
    max_running ? badge(`max ${format.count(max_running)} at once`, "info") : null,
    is_ordered && badge("in order", "info"),
  ];
}

/** @param {Group} group */
function groupLink(group) {
  const href = address("search", { queue: group.queue, group: group.name });
  return group.name ? h("a", { href }, group.name) : titleOf(group);
}

/** @type {import("../widgets/table.js").Column<Group>[]} */
const COLUMNS = [
  { title: "Group", kind: "main", cell: (group) => [groupLink(group), groupBadges(group)] },
  { title: "Ready", kind: "number", cell: (group) => amount(group.waiting) },
  { title: "Running", kind: "number", cell: (group) => amount(group.running) },
  { title: "Waiting", kind: "number", cell: (group) => format.duration(group.oldest_wait_ms) },
  { title: "Actions", kind: "actions", cell: (group) => pauseAction(
    `group ${titleOf(group)} of ${group.queue}`, group.is_paused,
    { queue: group.queue, group: group.name }, { routeSuffix: "-group" }) },
];

/** @param {Groups} groups @param {string} by @param {Record<string, string>} parameters */
export function groupsPanel({ items, has_more }, by, parameters) {
  return panel("Groups",
    [muted(["by ", h("code", {}, by)]), searchBox("queue", parameters, "A group's whole name")],
    table(COLUMNS, items, (group) => group.name,
      "No group has jobs. It is the workers that put ready jobs in their groups."),
    has_more && h("footer", {}, `These are the ${items.length} largest.`));
}
