const CLASSES: [RegExp, string][] = [
  [/ codes$/, "codes"],
  [/^float32$/, "bits32"],
  [/^b?float16$/, "bits16"],
  [/^(8-bit|float8)/, "bits8"],
  [/^([1-7]-bit|float[46]|nf4|fp4)/, "bits4"],
  [/^constants$/, "constants"],
];

/** The class that gives a format its colour, which is the same in every model. */
export const formatClass = (format = "") => `format-${CLASSES.find(([name]) => name.test(format))?.[1] ?? "other"}`;
