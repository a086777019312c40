// Calls to the server. The token goes in a header, never in a cookie or an address.

const TOKEN_KEY = "queue-work-token";
const TIMEOUT_MS = 10000;

/** @typedef {string | number} Value */
/** @typedef {Record<string, Value | Value[] | null | undefined>} Parameters */

/** The token is not accepted. */
export class Refusal extends Error {}
/** The request was turned down, and changed nothing. */
export class Rejection extends Error {}
export class Absence extends Rejection {}
/** Redis or the server is away. Nothing was changed, unless this is a Doubt. */
export class Outage extends Error {}
/** No answer came, so a change may or may not have been made. */
export class Doubt extends Outage {}
/** A Laravel application failed, perhaps halfway, while the rest may be well. */
export class AppFault extends Error {}

/** @type {Record<number, typeof Rejection>} */
const ERRORS = {
  400: Rejection, 401: Refusal, 403: Rejection, 404: Absence, 502: AppFault, 503: Outage,
};

/** A link's token, until the server has judged it. @type {string | null} */
let offeredToken = null;

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** For `catch`: turns errors of this kind into null. @param {typeof Rejection} kind */
export function ignoring(kind) {
  return (/** @type {unknown} */ error) => {
    if (error instanceof kind) return null;
    throw error;
  };
}

export function hasToken() {
  return localStorage.getItem(TOKEN_KEY) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  offeredToken = null;
  if (token === null) localStorage.removeItem(TOKEN_KEY);
  else localStorage.setItem(TOKEN_KEY, token);
}

/** It replaces a token that is kept only if the server accepts it. @param {string} token */
export function offerToken(token) {
  if (hasToken()) offeredToken = token;
  else setToken(token);
}

/** Leaves out what is empty, and repeats the name of a list. @param {Parameters} parameters */
export function encode(parameters) {
  const encoded = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    for (const item of [value ?? ""].flat()) if (item !== "") encoded.append(name, String(item));
  }
  return encoded;
}

function noAnswer() {
  return Promise.reject(new Doubt("queue-ctl serve does not answer"));
}

/** @param {string} address @param {RequestInit} options @returns {Promise<Response>} */
async function call(address, options = {}) {
  const token = offeredToken ?? localStorage.getItem(TOKEN_KEY) ?? "";
  const isOffered = token === offeredToken;
  const response = await fetch(`api/${address}`, {
    ...options,
    headers: { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(noAnswer);

  if (response.ok) {
    if (token === offeredToken) setToken(token);
    return response;
  }
  if (isOffered && response.status === 401) {
    offeredToken = null;
    return call(address, options);
  }
  // What is not JSON comes from a proxy, whose status says nothing of the request.
  const { error } = await response.json().catch(() => ({}));
  if (!error) throw new Doubt(`HTTP ${response.status}`);
  throw new (ERRORS[response.status] ?? Doubt)(error);
}

/** @param {string} route @param {Parameters} parameters */
export async function get(route, parameters = {}) {
  return (await call(`${route}?${encode(parameters)}`)).json().catch(noAnswer);
}

/** @param {string} route @param {Parameters} parameters */
export async function post(route, parameters = {}) {
  return (await call(route, { method: "POST", body: encode(parameters) })).json().catch(noAnswer);
}

/** @param {string} route @param {Parameters} parameters @param {string} fileName */
export async function download(route, parameters, fileName) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call(`${route}?${encode(parameters)}`)).blob());
  link.download = fileName;
  link.click();
  URL.revokeObjectURL(link.href);
}
