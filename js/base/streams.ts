/** The chunks of a stream, which is cancelled if it is left early. Safari cannot iterate streams itself. */
export async function* chunksOf<T>(stream: ReadableStream<T>): AsyncGenerator<T> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => undefined);
    reader.releaseLock();
  }
}
