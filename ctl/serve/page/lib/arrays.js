// What arrays cannot do by themselves.

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * Keeps the last item with each key, in the place of the first.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => string} keyOf
 */
export function distinct(items, keyOf) {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}
