import { oneOf } from "../base/arguments.js";
import { arrayOf } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";

/** The order of elements in memory: row-major, or with the channel axis last, as in an `ImageData`. */
export type MemoryFormat = "contiguous" | "channelsLast" | "channelsLast3d";

/** @internal The rank that a format needs, or 0 for the contiguous one, which takes any. */
export function channelsLastRank(format: unknown = "contiguous"): number {
  return { contiguous: 0, channelsLast: 4, channelsLast3d: 5 }[
    oneOf("memoryFormat", format, ["contiguous", "channelsLast", "channelsLast3d"])
  ];
}

/** @internal Copies elements of `width` bytes between the channels-last and the row-major order. */
export function moveChannels(
  bytes: Uint8Array,
  shape: readonly number[],
  rank: number,
  width: number,
  to: "last" | "second",
): Uint8Array<ArrayBuffer> {
  return arrayOf(call(core.moveChannels(bytes, shape, rank, width, to === "last")));
}
