// Opens the view that the address names, and keeps it fresh while the page can be seen.

import { onKey } from "./keys.js";
import { Refusal, Rejection, get, hasToken, offerToken } from "./lib/api.js";
import { byId, h, patch } from "./lib/dom.js";
import { changes, clearNotices, dismissDialog } from "./lib/screen.js";
import { applyTheme, banners, sidebar, signIn } from "./shell.js";
import { openBatches } from "./views/batches.js";
import { openFailed } from "./views/failed.js";
import { openJob } from "./views/job.js";
import { openName, openNames } from "./views/names.js";
import { openOverview } from "./views/overview.js";
import { openQueue } from "./views/queue.js";
import { openSchedule, openTask } from "./views/schedule.js";
import { openSearch } from "./views/search.js";
import { openWorkers } from "./views/workers.js";
import { currentVisit, forgetVisits, markVisitsStale } from "./visits.js";
import { ignoreRepeats } from "./widgets/action.js";
import { keepingRowInPlace, watchPointer } from "./widgets/hold.js";
import { empty, heading } from "./widgets/parts.js";

/** @typedef {import("./types.js").View} View */
/** @typedef {import("./visits.js").Visit} Visit */

const REFRESH_MS = 2000;

/** @type {Map<string, (parameters: Record<string, string>) => View>} */
const VIEWS = new Map(Object.entries({
  overview: openOverview,
  queue: openQueue,
  workers: openWorkers,
  failed: openFailed,
  job: openJob,
  failure: openJob,
  search: openSearch,
  names: openNames,
  name: openName,
  batches: openBatches,
  schedule: openSchedule,
  task: openTask,
}));

/** The one that the address names. @type {Visit} */
let wanted;
/** The one on the screen, which stays there until the next has loaded. @type {Visit | null} */
let shown = null;
/** @type {import("./types.js").Overview | null} */
let overview = null;
/** Why the last load failed. @type {Error | null} */
let problem = null;
let latestLoad = 0;
let timer = 0;

function content() {
  if (problem instanceof Rejection) {
    return [heading("This address shows nothing"), empty(problem.message)];
  }
  return shown && overview ? shown.view.render(overview) : !problem && empty("Loading…");
}

function draw() {
  const isRefused = problem instanceof Refusal;
  const outage = problem instanceof Rejection ? null : problem;
  document.title = isRefused ? "queue-work" : `${wanted.view.title} · queue-work`;
  document.body.classList.toggle("read-only", overview?.is_read_only ?? false);
  keepingRowInPlace(() => patch(byId("app"), isRefused ? signIn(hasToken()) : [
    sidebar(wanted.view, overview, !outage),
    h("div", { class: "content" }, banners(outage, overview), h("main", {}, content())),
  ]));
}

/** @param {Visit} visit */
function show(visit) {
  const isOther = shown?.view.title !== visit.view.title;
  const isReturn = shown !== visit && visit.isLoaded;
  shown = visit;
  visit.isLoaded = true;
  draw();
  if (isOther || isReturn) scrollTo(0, visit.scroll);
}

function openView() {
  const [name, ...query] = location.hash.slice(1).split("?");
  return (VIEWS.get(name) ?? openOverview)(
    Object.fromEntries(new URLSearchParams(query.join("?"))));
}

/** Nothing that was read with one token may show for the next. */
function forgetAll() {
  wanted.view.close?.();
  forgetVisits();
  dismissDialog();
  clearNotices();
  [wanted, shown, overview] = [currentVisit(openView), null, null];
}

/** @param {Visit} visit */
async function fetchFor({ view, isStale }) {
  if (!hasToken()) throw new Refusal();
  const fresh = await get("overview");
  await view.load(fresh, isStale);
  return fresh;
}

async function load() {
  const visit = wanted;
  const number = ++latestLoad;
  clearTimeout(timer);
  const result = await fetchFor(visit).catch((error) => error);
  if (number !== latestLoad) return;

  problem = result instanceof Error ? result : null;
  if (problem) {
    if (problem instanceof Refusal) forgetAll();
    if (shown !== visit) shown = null;
    draw();
  } else {
    [overview, visit.isStale] = [result, false];
    show(visit);
  }
  changes.dispatchEvent(new Event("loaded"));
  if (!(problem instanceof Refusal) && !document.hidden) timer = setTimeout(load, REFRESH_MS);
}

function navigate() {
  if (location.hash.startsWith("#token=")) {
    offerToken(new URLSearchParams(location.hash.slice(1)).get("token") ?? "");
    history.replaceState(null, "", "#overview");
  }
  if (shown) shown.scroll = scrollY;
  dismissDialog();
  wanted?.view.close?.();
  wanted = currentVisit(openView);
  if (wanted.isLoaded && !problem) show(wanted);
  load();
}

changes.addEventListener("redraw", draw);
changes.addEventListener("reload", () => {
  markVisitsStale();
  load();
});
history.scrollRestoration = "manual";
watchPointer();
ignoreRepeats();
addEventListener("hashchange", navigate);
addEventListener("storage", () => hasToken() || load()); // Another tab may have signed out.
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || load());
applyTheme();
navigate();
