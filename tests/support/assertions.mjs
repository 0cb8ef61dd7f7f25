import assert from "node:assert/strict";
import { TensorError } from "onnx-tensors";

/** Each fact is a property's value, or a pattern for it. A bare pattern is for the message. */
function matching(code, facts = {}) {
  return (error) => {
    if (!(error instanceof TensorError)) throw error;
    assert.equal(error.code, code, `Expected ${code}, but got ${error.code}: ${error.message}`);
    for (const [key, value] of Object.entries(facts instanceof RegExp ? { message: facts } : facts)) {
      if (value instanceof RegExp) assert.match(error[key], value);
      else assert.equal(error[key], value, `Expected ${key} ${value}, but got ${error[key]}: ${error.message}`);
    }
    return true;
  };
}

export const throwsCode = (action, code, facts) => assert.throws(action, matching(code, facts));
export const rejectsCode = (promise, code, facts) => assert.rejects(promise, matching(code, facts));

/** Exact: -0 differs from 0, and NaN equals NaN. It names the first difference, however long the arrays are. */
export function sameValues(actual, expected, what = "values") {
  assert.equal(actual.length, expected.length, `${what}: ${actual.length} of them, not ${expected.length}`);
  for (let i = 0; i < expected.length; i++) {
    if (!Object.is(actual[i], expected[i])) assert.fail(`${what}: [${i}] is ${actual[i]}, not ${expected[i]}`);
  }
}

export function near(actual, expected, tolerance, what = "value") {
  const isNear = Object.is(actual, expected) || Math.abs(actual - expected) <= tolerance;
  if (!isNear) assert.fail(`${what} is ${actual}, not within ${tolerance} of ${expected}`);
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
