// Writes small checkpoints for the viewer's samples and tests, without using the package.

/** @param {Record<string, { shape: number[], values: Float32Array }>} tensors */
export function encodeSafetensors(tensors) {
  let offset = 0;
  const entries = Object.entries(tensors).map(([name, { shape, values }]) => [
    name,
    { dtype: "F32", shape, data_offsets: [offset, (offset += values.byteLength)] },
  ]);
  const header = Buffer.from(JSON.stringify({ __metadata__: { format: "pt" }, ...Object.fromEntries(entries) }));
  const parts = [
    BigUint64Array.of(BigInt(header.length)),
    header,
    ...Object.values(tensors).map(({ values }) => values),
  ];
  return Buffer.concat(parts.map((part) => new Uint8Array(part.buffer, part.byteOffset, part.byteLength)));
}
