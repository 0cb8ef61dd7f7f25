// Where we mean to differ from Python's onnx: a pattern for the difference, and the reason.
export const REASONS = [
  [
    /^only we refuse: SIZE_MISMATCH \(surplus\).* but (u?int[24]|float[46]e\dm\d) /s,
    "Surplus data under 8 bits an element: onnx drops it, though it refuses a surplus of any wider type. It means a wrong shape or type.",
  ],
  [
    /^only we refuse: TOO_LARGE.*exact numbers/s,
    "An axis past 2^53, in an empty or sparse tensor: a JavaScript number cannot hold its size.",
  ],
  [
    /^only we refuse: INVALID_SHAPE.*more than 2\^63 - 1 elements/s,
    "A sparse shape whose element count overflows int64: onnx's checker does not notice.",
  ],
  [
    // The checker's complaint holds the tensor's name, and a damaged name cuts it short or is not UTF-8.
    /^only onnx refuses float6e\dm\d: checker: (UnicodeDecodeError|.*(padding bits|only bits 0-5|tensor name: [^)]*$))/s,
    "Stray bits around 6-bit floats: onnx's checker refuses them, but its reader ignores them, as we do.",
  ],
  [
    /^only onnx refuses \w+: checker: .*indices.*must have INT64 type/s,
    "Sparse indices of int8, int16 or int32: onnxruntime writes them. We read them, and validate() warns.",
  ],
  [
    /^only onnx refuses string: reader: UnicodeDecodeError/,
    "A string that is not UTF-8: onnx's checker accepts it and its reader fails. We give U+FFFD, and the bytes in stringBytes().",
  ],
  [/^the values of string differ: .*00[,\]]/, "A string that ends in NUL: NumPy drops those, and we keep them."],
];
