// Turns the measured rows into Markdown tables and a chart.

/** @typedef {import("./page/timing.js").Row} Row */
/** @typedef {Partial<Record<string, Row[]>>} Results by suite; Firefox's have "firefox-" in front */

const ms = (/** @type {number | undefined} */ time) => (time === undefined ? "–" : time.toFixed(time < 100 ? 1 : 0));

/**
 * @param {Row | undefined} row
 * @param {string} over
 * @param {string} under
 */
function ratio(row, over, under) {
  const value = (row?.times[over] ?? NaN) / (row?.times[under] ?? NaN);
  return Number.isNaN(value) ? "–" : `${value.toFixed(2)}×`;
}

/**
 * @param {string[]} head
 * @param {Row[] | undefined} rows
 * @param {(row: Row) => string[]} cells
 */
function table(head, rows, cells) {
  const lines = [
    head,
    head.map((_, i) => (i === 0 ? "---" : "---:")),
    ...(rows ?? []).map((row) => [row.name, ...cells(row)]),
  ];
  return rows?.length ? lines.map((line) => `| ${line.join(" | ")} |`).join("\n") : "";
}

/**
 * @param {Results} results
 * @returns {Record<string, string>} by the name under which the manual holds each
 */
export function tables(results) {
  const inFirefox = (/** @type {string} */ suite, /** @type {Row} */ row) =>
    results[`firefox-${suite}`]?.find(({ name }) => name === row.name);
  const againstLoop = (/** @type {string} */ suite) =>
    table(["Job", "Ours, ms", "Loop, ms", "Ours ÷ loop", "In Firefox"], results[suite], (row) => [
      ms(row.times.reused),
      ms(row.times.loop),
      ratio(row, "reused", "loop") + (row.facts?.copies ? " (copy)" : ""),
      ratio(inFirefox(suite, row), "reused", "loop"),
    ]);
  const againstPeer = (/** @type {string} */ suite) =>
    table(["Job", "Ours, ms", "Other, ms", "Ours ÷ other"], results[suite], (row) => [
      ms(row.times.ours),
      ms(row.times.peer),
      ratio(row, "ours", "peer"),
    ]);
  return {
    floor: table(
      ["Stored as", "Reused, ms", "÷ floor", "New, ms", "÷ floor", "Firefox: reused ÷ floor", "new ÷ floor"],
      results.decoding,
      (row) => [
        ms(row.times.reused),
        ratio(row, "reused", "floor"),
        ms(row.times.new),
        ratio(row, "new", "newFloor"),
        ratio(inFirefox("decoding", row), "reused", "floor"),
        ratio(inFirefox("decoding", row), "new", "newFloor"),
      ],
    ),
    peers: table(
      [
        "Stored as",
        "Scalar kernels, reused",
        "onnx-proto and loop, reused",
        "onnx-proto and loop, new",
        "onnxruntime-web, new",
      ],
      results.decoding,
      (row) => [
        ratio(row, "scalar", "reused"),
        ratio(row, "proto", "reused"),
        ratio(row, "newProto", "new"),
        ratio(row, "ort", "new"),
      ],
    ),
    gguf: table(["Type", "Reused, ms", "÷ floor", "New, ms", "gguf, ms", "÷ reused", "÷ new"], results.gguf, (row) => [
      ms(row.times.reused),
      ratio(row, "reused", "floor"),
      ms(row.times.new),
      ms(row.times.peer),
      ratio(row, "peer", "reused"),
      ratio(row, "peer", "new"),
    ]),
    runs: table(
      ["Job", "Python, ms", "onnxruntime-node, ms", "÷ Python", "onnxruntime-web, ms", "÷ Python"],
      results.runs,
      (row) => [ms(row.times.peer), ...["ours", "web"].flatMap((who) => [ms(row.times[who]), ratio(row, who, "peer")])],
    ),
    cliffs: againstLoop("cliffs"),
    tensors: againstLoop("tensors"),
    jobs: againstPeer("jobs"),
    processes: table(["Job", "Ours, ms", "MiB", "Python, ms", "MiB", "Python ÷ ours"], results.processes, (row) => [
      ...["ours", "peer"].flatMap((who) => [ms(row.times[who]), row.facts?.[who] ? `${row.facts[who] >> 10}` : "–"]),
      ratio(row, "peer", "ours"),
    ]),
    small: againstPeer("small"),
    start: table(["From `import` to the first value", "ms", "÷ baseline"], results.start, (row) => [
      ms(row.times.ours),
      ratio(row, "ours", "peer"),
    ]),
  };
}

/** Milliseconds into a reused output, as bars. @param {Row[]} rows */
export function chart(rows) {
  const bars = /** @type {const} */ ([
    ["floor", "floor: out.set(floats)", "#9aa4b2"],
    ["reused", "onnx-tensors", "#2563eb"],
    ["proto", "onnx-proto and a tight loop", "#f59e0b"],
  ]);
  const [left, width, group] = [240, 420, 46];
  const longest = Math.max(...rows.flatMap((row) => bars.map(([key]) => row.times[key] ?? 0)));
  const legend = bars.map(
    ([, label, fill], i) =>
      `<rect x="${left + 150 * i}" y="34" width="10" height="10" fill="${fill}"/><text x="${left + 150 * i + 14}" y="43">${label}</text>`,
  );
  const groups = rows.flatMap((row, i) => [
    `<text x="${left - 8}" y="${82 + group * i}" text-anchor="end">${row.name}</text>`,
    ...bars.map(([key, , fill], j) => {
      const [length, y] = [Math.round((width * (row.times[key] ?? 0)) / longest), 60 + group * i + 12 * j];
      return `<rect x="${left}" y="${y}" width="${length}" height="11" fill="${fill}"/><text x="${left + length + 4}" y="${y + 9}" font-size="10">${ms(row.times[key])}</text>`;
    }),
  ]);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 ${64 + group * rows.length}" font-family="sans-serif" font-size="12" fill="#1f2937">
<rect width="100%" height="100%" fill="#fff"/>
<text x="${left}" y="20" font-weight="bold">4096 × 4096 values into a reused Float32Array, in milliseconds</text>
${[...legend, ...groups].join("\n")}
</svg>\n`;
}
