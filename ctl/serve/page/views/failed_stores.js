// Where failed jobs are: each queue has some in our store, and some in a Laravel application's.

import { banner } from "../widgets/parts.js";

/** @typedef {import("../types.js").Overview} Overview */

/**
 * Those that have any, with the latest failures first. `until` shuts out what fails from now on.
 * @param {Overview} overview @param {string} [only] a queue's name
 */
export function failedPlaces({ queues }, only) {
  const chosen = queues
    .filter(({ name }) => !only || name === only)
    .sort((a, b) => (b.last_failed_ms ?? 0) - (a.last_failed_ms ?? 0));
  return [
    ...chosen.filter(({ failed, app_failed }) => failed > app_failed)
      .map(({ name, last_failed_ms }) => ({ queue: name, until: last_failed_ms })),
    ...chosen.filter(({ app_failed }) => app_failed > 0)
      .map(({ name, app_until }) => ({ queue: name, store: "app", until: app_until })),
  ];
}

/** @param {string | null} error */
export function appFaultBanner(error) {
  return banner("bad", "Laravel's failed jobs cannot be read:", error);
}

/** Says why the application's failed jobs are missing, if they are. @param {Overview} overview */
export function appStoreNotice({ app_store }) {
  if (!app_store || app_store.state === "ok") return null;
  return app_store.state === "counting"
    ? banner("info", "Laravel's failed jobs are still being counted.", null)
    : appFaultBanner(app_store.error);
}
