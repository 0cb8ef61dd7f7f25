const CLASSES: [RegExp, string][] = [
  [/ codes$/, "codes"],
  [/^float32$/, "bits32"],
  [/^b?float16$/, "bits16"],
  [/^(8-bit|float8|q8_)/, "bits8"],
  [/^([67]-bit|float6|q6_)/, "bits6"],
  [/^(5-bit|q5_)/, "bits5"],
  [/^(4-bit|float4|nf4|(mx|nv)?fp4|i?q4_)/, "bits4"],
  [/^([1-3]-bit|[it]?q[1-3]_)/, "bits2"],
  [/^activation$/, "bits32"],
  [/^constants$/, "constants"],
];

/** The class that gives a format its colour, which is the same in every model. */
export const formatClass = (format = "") => `format-${CLASSES.find(([name]) => name.test(format))?.[1] ?? "other"}`;
