// Views describe elements, and `patch` makes the document match. Nodes that stay are left alone, so
// focus, selection and scrolling survive a refresh. A string only ever becomes a text node.

/** @typedef {Record<string, string | number | boolean | null | undefined | Function>} Attributes */
/** @typedef {{tag: string, attributes: Attributes, children: (Shape | string)[]}} Shape */
/** @typedef {Shape | string | false | null | undefined} Item */
/** @typedef {Item | (Item | Item[])[]} Content */

const SVG_TAGS = new Set(["svg", "path"]);
const LIVE_PROPERTY = /^(on.*|checked|selected)$/;

/** @type {WeakMap<Node, Shape>} */
const shapes = new WeakMap();

/** @param {Content[]} content */
function flatten(content) {
  return content.flat(2).filter((item) => item !== false && item !== null && item !== undefined);
}

/**
 * An attribute named `key` tells a row from its siblings; one named `on…` is a listener.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 * @returns {Shape}
 */
export function h(tag, attributes = {}, ...content) {
  return { tag, attributes, children: flatten(content) };
}

/** @param {Shape | string} shape */
function create(shape) {
  if (typeof shape === "string") return document.createTextNode(shape);
  return SVG_TAGS.has(shape.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", shape.tag)
    : document.createElement(shape.tag);
}

/** @param {Element} element @param {Shape} shape */
function update(element, shape) {
  const old = shapes.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...old, ...shape.attributes })) {
    const value = shape.attributes[name];
    if (LIVE_PROPERTY.test(name)) Reflect.set(element, name, value ?? null);
    else if (value === old[name] || name === "key") continue;
    else if (name === "value" && shape.tag === "input") Reflect.set(element, name, value ?? "");
    else if ((value ?? false) === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  shapes.set(element, shape);
  patch(element, shape.children);
}

/** @param {Shape | string | undefined} shape */
function kindOf(shape) {
  if (typeof shape !== "object") return "";
  return `${shape.tag} ${shape.attributes.key ?? ""}`;
}

/** @param {Element} parent @param {Content[]} content */
export function patch(parent, ...content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const kind = node instanceof Element && !shapes.has(node) ? "?" : kindOf(shapes.get(node));
    if (!spare.get(kind)?.push(node)) spare.set(kind, [node]);
  }

  const wanted = flatten(content);
  const nodes = wanted.map((shape) => spare.get(kindOf(shape))?.shift() ?? create(shape));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  wanted.forEach((shape, index) => {
    const node = nodes[index];
    if (typeof shape !== "string") update(/** @type {Element} */ (node), shape);
    else if (node.nodeValue !== shape) node.nodeValue = shape;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
