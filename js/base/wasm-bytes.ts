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

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/**
 * @internal LZMA makes a module a fifth smaller than a server's gzip would, and hosts offer no decompressor
 * that is synchronous.
 */
export function unpackInlined({ unpacker, packed, byteLength }: Inlined): Uint8Array<ArrayBuffer> {
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(fromBase64(unpacker)));
  const { memory, unpack } = exports as unknown as Unpacker;
  const input = fromBase64(packed);
  const start = PAGE_BYTES * memory.grow(Math.ceil((input.length + 2 * byteLength) / PAGE_BYTES) + 1);
  new Uint8Array(memory.buffer).set(input, start);
  unpack(start, input.length, byteLength);
  return new Uint8Array(memory.buffer, start + input.length, byteLength);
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
