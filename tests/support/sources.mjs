// Places to read a model from.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { MODEL_HEAD } from "./onnx.mjs";
import { join, tag, varint } from "./protobuf.mjs";

/** A ByteSource that notes what is asked of it. */
export function recordingSource(bytes) {
  return {
    size: bytes.length,
    reads: [],
    closed: 0,
    get fetched() {
      return this.reads.reduce((total, [, length]) => total + length, 0);
    },
    async read(offset, length) {
      if (offset < 0 || offset + length > bytes.length) throw new RangeError(`${offset} + ${length} is out of range`);
      this.reads.push([offset, length]);
      return bytes.subarray(offset, offset + length);
    },
    close() {
      this.closed++;
    },
  };
}

/** A File as picking a folder gives it. */
export function fileAt(relativePath, bytes) {
  return Object.assign(new File([bytes], path.basename(relativePath)), { webkitRelativePath: relativePath });
}

/** A folder with these files, by relative path, that lasts as long as the test. */
export function temporaryFolder(t, files = {}) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-"));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
  for (const [name, bytes] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), bytes);
  }
  return folder;
}

/** A file of zeros apart from `patches`, each an offset and bytes. The zeros take no room on disk. */
export function writeHollowFile(file, size, patches) {
  const descriptor = fs.openSync(file, "w");
  fs.ftruncateSync(descriptor, size);
  for (const [offset, bytes] of patches) fs.writeSync(descriptor, bytes, 0, bytes.byteLength, offset);
  fs.closeSync(descriptor);
}

/** All of a model but the `byteLength` bytes of raw data that end it. `header` is the tensor's other fields. */
export function modelPrefix(header, byteLength) {
  const open = (number, body) => join(tag(number, 2), varint(body.length + byteLength), body);
  return join(MODEL_HEAD, open(7, open(5, join(header, open(9, join())))));
}
