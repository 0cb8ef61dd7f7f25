// The two ways to a WebAssembly module's bytes. The build writes the calls: see scripts/build.mjs.

const PAGE_BYTES = 1 << 16;

/** What tools/unpack exports. */
interface Unpacker {
  readonly memory: WebAssembly.Memory;
  unpack(start: number, packed: number, unpacked: number): void;
}

/** Both the unpacker's module and the packed one are in base64. */
interface Inlined {
  readonly unpacker: string;
  readonly packed: string;
  readonly byteLength: number;
}

/**
 * @internal LZMA makes a module a fifth smaller than a server's gzip would, and hosts offer no decompressor
 * that is synchronous.
 */
export function unpackInlined({ unpacker, packed, byteLength }: Inlined): Uint8Array<ArrayBuffer> {
  const code = Uint8Array.from(atob(unpacker), (character) => character.charCodeAt(0));
  const { memory, unpack } = new WebAssembly.Instance(new WebAssembly.Module(code)).exports as unknown as Unpacker;
  const start = PAGE_BYTES * memory.grow(Math.ceil((packed.length + 2 * byteLength) / PAGE_BYTES) + 1);
  new TextEncoder().encodeInto(packed, new Uint8Array(memory.buffer, start));
  unpack(start, packed.length, byteLength);
  return new Uint8Array(memory.buffer, start + packed.length, byteLength);
}

/** @internal Gives undefined where the file is not to be had, as when a bundler has moved the code away from it. */
export function readShipped(path: string, base: string, byteLength: number): Uint8Array<ArrayBuffer> | undefined {
  // Deno would ask the user for permission.
  if ("Deno" in globalThis) return undefined;
  try {
    const bytes = process.getBuiltinModule("fs").readFileSync(new URL(path, base));
    return bytes.length === byteLength ? bytes : undefined;
  } catch {
    return undefined;
  }
}
