// Sums, groups and orders of lists.

export const sum = <T>(items: readonly T[], numberOf: (item: T) => number): number =>
  items.reduce((total, item) => total + numberOf(item), 0);

/** In the order in which their keys first appear. Node 20 lacks `Map.groupBy`. */
export function grouped<T>(items: readonly T[], keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups];
}

/** Made on first use, since that is slow. */
let collator: Intl.Collator | undefined;

/** Compares items by a number, or by a text in which layer 2 comes before layer 10. */
export function byKey<T>(keyOf: (item: T) => string | number): (a: T, b: T) => number {
  return (a, b) => {
    const [first, second] = [keyOf(a), keyOf(b)];
    if (typeof first === "number" && typeof second === "number") return first - second;
    return (collator ??= new Intl.Collator("en", { numeric: true })).compare(String(first), String(second));
  };
}
