// Results as JSON.
import { print } from "./terminal";

const ITEMS_PER_WRITE = 1000;

function replacer(_key: string, value: unknown): unknown {
  // JSON would make null of these, and null means that nothing was measured.
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return value instanceof Float64Array ? Array.from(value) : value;
}

/** Each item of a field that is an array gets a line, and is written without waiting for the rest. */
export async function printJson(result: object): Promise<void> {
  const fields: [string, unknown][] = Object.entries(result);
  const comma = (position: number, all: readonly unknown[]): string => (position < all.length - 1 ? "," : "");
  await print("{");
  for (const [position, [name, value]] of fields.entries()) {
    const key = `  ${JSON.stringify(name)}: `;
    if (!Array.isArray(value) || value.length === 0) {
      await print(key + JSON.stringify(value, replacer) + comma(position, fields));
      continue;
    }
    await print(`${key}[`);
    for (let start = 0; start < value.length; start += ITEMS_PER_WRITE) {
      const items = value.slice(start, start + ITEMS_PER_WRITE);
      await print(items.map((item, i) => `    ${JSON.stringify(item, replacer)}${comma(start + i, value)}`));
    }
    await print(`  ]${comma(position, fields)}`);
  }
  await print("}");
}
