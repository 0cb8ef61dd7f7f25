// Slow and plainly correct twins of what the package computes.
import assert from "node:assert/strict";
import { near, sameValues } from "./assertions.mjs";
import { sizeOf } from "./dtypes.mjs";

function indicesOf(part, length) {
  if (typeof part === "number") return [part < 0 ? part + length : part];
  const [start, stop, step = 1] = part ?? [null, null];
  const clamp = (bound) => Math.max(0, Math.min(length, bound < 0 ? bound + length : bound));
  const indices = [];
  for (let i = clamp(start ?? 0); i < clamp(stop ?? length); i += step) indices.push(i);
  return indices;
}

/** What NumPy's `values.reshape(shape)[slice]` gives. */
export function sliceOf(values, shape, slice = []) {
  const axes = shape.map((length, axis) => indicesOf(slice[axis], length));
  const kept = axes.map((indices) => indices.length).filter((_, axis) => typeof slice[axis] !== "number");
  const result = new values.constructor(sizeOf(kept));
  let filled = 0;
  const visit = (axis, position) => {
    if (axis === shape.length) result[filled++] = values[position];
    else for (const index of axes[axis]) visit(axis + 1, position * shape[axis] + index);
  };
  visit(0, 0);
  return { values: result, shape: kept };
}

/** Swaps the last two axes. */
export function transpose(values, shape) {
  const [[rows, columns], result] = [shape.slice(-2), values.slice()];
  for (let base = 0; base < values.length; base += rows * columns) {
    for (let r = 0; r < rows; r++) {
      for (let c = 0; c < columns; c++) result[base + c * rows + r] = values[base + r * columns + c];
    }
  }
  return result;
}

/** What NumPy's `take` gives. */
export function take(values, shape, indices, axis) {
  const [length, row] = [shape.at(axis), sizeOf(shape.slice(axis).slice(1))];
  const result = new values.constructor(sizeOf(shape.with(axis, indices.length)));
  for (let i = 0; i < result.length; i++) {
    const [line, index] = [Math.floor(i / row / indices.length), indices[Math.floor(i / row) % indices.length]];
    result[i] = values[(line * length + (index < 0 ? index + length : index)) * row + (i % row)];
  }
  return result;
}

/** DequantizeLinear. A parameter with one element is for the whole tensor. */
export function dequantize(codes, shape, { scale, zeroPoint = [0], axis = 1, blockSize }) {
  const [length, inner] = [shape.at(axis), sizeOf(shape.slice(axis).slice(1))];
  const real = new Float32Array(codes.length);
  for (let i = 0; i < codes.length; i++) {
    let at = Math.floor(i / inner) % length;
    if (blockSize) {
      const outer = Math.floor(i / inner / length);
      at = (outer * Math.ceil(length / blockSize) + Math.floor(at / blockSize)) * inner + (i % inner);
    }
    const difference = codes[i] - zeroPoint[zeroPoint.length === 1 ? 0 : at];
    real[i] = Math.fround(difference) * Math.fround(scale[scale.length === 1 ? 0 : at]);
  }
  return real;
}

export function checkStats(actual, values, what = "stats") {
  let [zeros, nans, infinities, finite, sum, squares, min, max] = [0, 0, 0, 0, 0, 0, Infinity, -Infinity];
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (value === 0) zeros++;
    if (Number.isNaN(value)) nans++;
    else if (!Number.isFinite(value)) infinities++;
    else {
      finite++;
      sum += value;
      min = Math.min(min, value);
      max = Math.max(max, value);
    }
  }
  const mean = sum / finite;
  for (let i = 0; i < values.length; i++) if (Number.isFinite(values[i])) squares += (values[i] - mean) ** 2;
  const counts = [actual.count, actual.zeros, actual.nans, actual.infinities];
  sameValues(counts, [values.length, zeros, nans, infinities], `${what}: count, zeros, nans, infinities`);
  if (finite === 0) return assert.deepEqual([actual.min, actual.max, actual.mean, actual.std], Array(4).fill(null));
  const std = Math.sqrt(squares / finite);
  near(actual.min, min, 0, `${what}: min`);
  near(actual.max, max, 0, `${what}: max`);
  near(actual.mean, mean, 1e-6 * std + 1e-10 * Math.abs(mean), `${what}: mean`);
  near(actual.std, std, 1e-5 * std + 1e-10 * Math.abs(mean), `${what}: std`);
  if (!actual.histogram) return;
  const bins = new Float64Array(actual.histogram.length);
  for (let i = 0; i < values.length; i++) {
    const bin = min === max ? 0 : Math.floor(((values[i] - min) * bins.length) / (max - min));
    if (Number.isFinite(values[i])) bins[Math.min(bin, bins.length - 1)]++;
  }
  sameValues(actual.histogram, bins, `${what}: histogram`);
}

export function checkOverview(actual, values, shape, most, what = "overview") {
  const [height, width] = [sizeOf(shape.slice(0, -1)), shape.at(-1) ?? 1];
  const [rows, columns] = [Math.min(most.rows, height), Math.min(most.columns, width)];
  sameValues([actual.rows, actual.columns], [rows, columns], `${what}: size`);
  const cells = Array.from({ length: rows * columns }, () => ({ min: Infinity, max: -Infinity, sum: 0, finite: 0 }));
  const [nonFinite, nans] = [new Uint32Array(cells.length), new Uint32Array(cells.length)];
  for (let r = 0; r < height; r++) {
    const first = Math.floor((r * rows) / height) * columns;
    for (let c = 0; c < width; c++) {
      const [value, at] = [values[r * width + c], first + Math.floor((c * columns) / width)];
      if (Number.isNaN(value)) nans[at]++;
      if (!Number.isFinite(value)) nonFinite[at]++;
      else {
        const cell = cells[at];
        cell.min = Math.min(cell.min, value);
        cell.max = Math.max(cell.max, value);
        cell.sum += value;
        cell.finite++;
      }
    }
  }
  sameValues(actual.nonFinite, nonFinite, `${what}: nonFinite`);
  sameValues(actual.nans, nans, `${what}: nans`);
  cells.forEach(({ min, max, sum, finite }, at) => {
    near(actual.min[at], finite ? Math.fround(min) : NaN, 0, `${what}: min[${at}]`);
    near(actual.max[at], finite ? Math.fround(max) : NaN, 0, `${what}: max[${at}]`);
    near(actual.mean[at], sum / finite, 1e-5 * Math.max(-min, max), `${what}: mean[${at}]`);
  });
}

export function checkFigures(actual, reference, candidate, what = "pair") {
  let [count, mismatches, largest, errors, signal, other, dot] = [0, 0, 0, 0, 0, 0, 0];
  for (let i = 0; i < reference.length; i++) {
    const [a, b] = [reference[i], candidate[i]];
    if (!Number.isFinite(a) || !Number.isFinite(b)) {
      if (!Object.is(a, b)) mismatches++;
      continue;
    }
    count++;
    largest = Math.max(largest, Math.abs(a - b));
    errors += (a - b) ** 2;
    signal += a * a;
    other += b * b;
    dot += a * b;
  }
  const rmse = Math.sqrt(errors / count);
  near(actual.nonFiniteMismatches, mismatches, 0, `${what}: nonFiniteMismatches`);
  near(actual.maxAbsError, largest, 1e-6 * largest, `${what}: maxAbsError`);
  near(actual.rmse, rmse, 1e-6 * rmse, `${what}: rmse`);
  near(actual.sqnrDb, 10 * Math.log10(signal / errors), 1e-4, `${what}: sqnrDb`);
  near(actual.cosine, dot / Math.sqrt(signal * other), 1e-6, `${what}: cosine`);
}

export function checkErrorByAxis({ sqnrDb, maxAbsError }, reference, candidate, shape, axis) {
  const [length, run] = [shape[axis], sizeOf(shape.slice(axis + 1))];
  const [signal, noise, largest] = [0, 1, 2].map(() => new Float64Array(length));
  for (let i = 0; i < reference.length; i++) {
    const [channel, error] = [Math.floor(i / run) % length, Math.abs(reference[i] - candidate[i])];
    if (!Number.isFinite(error)) continue;
    signal[channel] += reference[i] ** 2;
    noise[channel] += error ** 2;
    largest[channel] = Math.max(largest[channel], error);
  }
  sameValues(maxAbsError, largest, `maxAbsError on axis ${axis}`);
  assert.equal(sqnrDb.length, length);
  noise.forEach((sum, i) => near(sqnrDb[i], sum ? 10 * Math.log10(signal[i] / sum) : Infinity, 1e-9, `sqnrDb[${i}]`));
}
