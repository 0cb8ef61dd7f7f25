// For each limit, something that lies just past it.
import { compareModels, openModel, parseSparseTensor, parseTensor, Shape, Tensor } from "onnx-tensors";
import { tensor } from "../support/onnx.mjs";
import { field, int, join, tag, varint } from "../support/protobuf.mjs";
import { initializer, model, nested, node, repeat, sparse, sparseInitializer, times } from "./terse.mjs";

const ONE = Float32Array.of(1);
const opening = (bytes) => () => openModel(bytes);
const inModel = (bytes, use) => async () => use(await openModel(bytes));

export const ofRank = (rank) => tensor("t", "float32", Array(rank).fill(1), ONE);
export const withName = (length) => model(initializer("n".repeat(length), "float32", [], ONE));
/** The graph and its tensor are two levels, and each subgraph three more. */
export const withSubgraphs = (depth) => model(nested(depth, initializer("t", "float32", [], ONE)));
export const withScaleLevels = (levels) =>
  model(
    initializer("w", "int8", [], [1]),
    initializer("s0", "float32", [], ONE),
    times(levels + 1, (i) =>
      join(
        initializer(`q${i}`, "int8", [], [1]),
        node("DequantizeLinear", [i < levels ? `q${i}` : "w", `s${i}`], `s${i + 1}`),
      ),
    ),
  );

/** A file that is `head` and then zeros, none of which exist until they are read. */
function padded(head, zeros) {
  const read = (offset, length) => Buffer.concat([head.subarray(offset)], length);
  return { size: head.length + zeros, read };
}

const VAST = 2 ** 30;
const textHead = join(tag(2, 2), varint(VAST));
const vastProperty = join(model(), tag(14, 2), varint(textHead.length + VAST), textHead);
const stringsHead = join(int(1, 1), int(2, 8), tag(6, 2), varint(2 ** 32));
const vastSparse = (dims) => model(sparseInitializer("w", "float32", dims, ONE));
const perColumn = model(
  sparseInitializer("w", "int8", [2 ** 25 + 1, 2], [1]),
  initializer("s", "float32", [2], [1, 2]),
  node("DequantizeLinear", ["w", "s"], "y"),
);

export const CASES = {
  "the rank of a tensor": () => () => parseTensor(ofRank(255)),
  "the rank of a shape": () => () => Shape.decode(repeat(field(1), 255)),
  "a rank of millions": () => () => parseTensor(join(int(2, 1), field(1, Buffer.alloc(2e6, 1)))),
  "nested subgraphs": () => opening(withSubgraphs(33)),
  "nested groups": () => () => parseTensor(repeat(tag(20, 3), 1e6)),
  "the number of tensors": () => opening(model(repeat(field(5), 1e6 + 1))),
  "the length of a name": () => opening(withName(2 ** 20 + 1)),
  "metadata in one text": () => opening(padded(vastProperty, VAST)),
  "metadata in many messages": () => opening(model(repeat(field(1), 2.1e6))),
  "the levels of quantized scales": () => inModel(withScaleLevels(5), (opened) => opened.readFloat32("w")),
  "the bins of a histogram": () => () => Tensor.from(ONE, [1]).stats({ bins: 2 ** 20 + 1 }),
  "the cells of an overview": () =>
    inModel(vastSparse([5000, 5000]), (opened) => opened.overview(0, { rows: 4097, columns: 4096 })),
  "the zeros that statistics visit": () => inModel(perColumn, (opened) => opened.stats("w")),
  "the zeros that a comparison visits": () =>
    inModel(perColumn, async (opened) => Promise.reject((await compareModels(opened, opened)).unmeasured[0])),
  "the size of a read": () => inModel(vastSparse([2_145_386_496 / 4 + 1]), (opened) => opened.readFloat32(0)),
  "the size of a dense copy": () => () => parseSparseTensor(sparse("w", "float32", [2 ** 40], ONE)).toDense(),
  "the size of a tensor's strings": () => inModel(padded(stringsHead, 2 ** 32), (opened) => opened.read(0)),
};
