// The one call that is no job: see `src/bindings/plain.rs`.
import { abandon, acquire } from "./engine.js";
import { type Plain, readPlain } from "./generated.js";
import { optional } from "./read.js";

/** A tensor whose data starts later than this takes the long way. */
const HEAD_BYTES = 256;

export function parsePlain(message: Uint8Array): Plain | null {
  const engine = acquire();
  try {
    const head = message.length > HEAD_BYTES ? message.subarray(0, HEAD_BYTES) : message;
    const at = engine.core.parse_plain(head, message.length);
    if (!engine.bytes?.length) engine.bytes = new Uint8Array(engine.memory.buffer);
    return optional({ bytes: engine.bytes, at }, readPlain);
  } catch (thrown) {
    throw abandon(engine, thrown);
  }
}
