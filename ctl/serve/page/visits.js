// The views that Back and Forward lead to, each as it was left.

/**
 * @typedef {object} Visit
 * @property {import("./types.js").View} view
 * @property {number} scroll
 * @property {boolean} isLoaded
 * @property {boolean} isStale whether something has been changed since it was loaded
 */

const MOST_VISITS = 20;

/** By the ids that the entries of the browser's history hold. @type {Map<number, Visit>} */
const visits = new Map();

/** @param {() => import("./types.js").View} open is called unless this entry has its view */
export function currentVisit(open) {
  if (!visits.has(history.state)) history.replaceState(Math.random(), "");
  const visit = visits.get(history.state)
    ?? { view: open(), scroll: 0, isLoaded: false, isStale: false };
  visits.set(history.state, visit);
  if (visits.size > MOST_VISITS) visits.delete([...visits.keys()][0]);
  return visit;
}

export function markVisitsStale() {
  for (const visit of visits.values()) visit.isStale = true;
}

export function forgetVisits() {
  visits.clear();
}
