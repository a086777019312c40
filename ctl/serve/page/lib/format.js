// Numbers, times and JSON as people read them.

export const NOTHING = "–";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export function count(value) {
  return whole.format(value);
}

/** @param {number} value */
export function compact(value) {
  return short.format(value);
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} perSecond */
export function rate(perSecond) {
  if (perSecond === 0) return "0";
  if (perSecond >= 1) return `${short.format(perSecond)}/s`;
  const [unit, value] = perSecond * 60 >= 1 ? ["min", perSecond * 60] : ["h", perSecond * 3600];
  return `${Number(value.toPrecision(2))}/${unit}`;
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return NOTHING;
  if (ms < 999.5) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))} s`;

  const seconds = Math.round(ms / 1000);
  /** @type {[string, number, string, number][]} */
  const units = [["d", 86400, "h", 3600], ["h", 3600, "min", 60], ["min", 60, "s", 1]];
  for (const [unit, length, subunit, sublength] of units) {
    if (seconds < length) continue;
    const rest = Math.floor((seconds % length) / sublength);
    return `${Math.floor(seconds / length)} ${unit}${rest ? ` ${rest} ${subunit}` : ""}`;
  }
  return `${seconds} s`;
}

/** @param {number} ms @param {number} nowMs */
export function relative(ms, nowMs) {
  const distance = Math.abs(nowMs - ms);
  if (distance < 1000) return "now";
  const text = duration(distance - (distance % (distance < 60000 ? 1000 : 60000)));
  return ms < nowMs ? `${text} ago` : `in ${text}`;
}

/** @param {number} ms */
export function moment(ms) {
  return new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["bytes", "KB", "MB", "GB"];
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/**
 * Indents JSON without decoding it, which would round large numbers. Other text stays as it is.
 * @param {string} text
 */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + newLine();
    if (token === "}" || token === "]") return depth--, newLine() + token;
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}
