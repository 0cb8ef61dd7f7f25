// The plain data that the core hands over. Each type mirrors the Rust one that it names.
import type { Facts } from "../base/errors.js";

/** `model::storage::Part`. */
export interface Part {
  readonly dtype: number;
  readonly shape: number[];
  readonly byteLength: number;
  readonly offset: number;
  readonly location?: string;
  readonly packed?: { readonly fields: Uint8Array; readonly length: number };
  readonly tiny?: Uint8Array;
  readonly kept?: number[];
}

/** `model::storage::Storage`. */
export interface Storage {
  readonly values: Part;
  readonly sparse?: { readonly shape: number[]; readonly indices?: Part; readonly kept: number[] };
}

/** `shape::Shape`. */
export type ShapeRecord =
  | readonly { readonly size?: number | null; readonly name?: string | null; readonly denotation?: string }[]
  | null
  | undefined;

/** `shape::wire::TensorType`. */
export interface TypeRecord {
  readonly dtype: number;
  readonly shape: ShapeRecord;
}

/** `model::catalog::Port`. */
export interface Port {
  readonly name: string;
  readonly type?: TypeRecord;
  readonly hasInitializer: boolean;
}

/** `model::catalog::Recipe`. A slot is twice a tensor's id. */
export interface Recipe {
  readonly weight: Uint8Array;
  readonly slots: number[];
}

/** `model::catalog::Quantized`. */
export interface Quantized {
  readonly description: {
    readonly source: string;
    readonly scheme: string;
    readonly bits: number;
    readonly granularity: "tensor" | "axis" | "block";
    readonly axis?: number;
    readonly blockSize?: number;
    readonly scaleIds: number[];
    readonly scaleFactor: number;
    readonly zeroPointId?: number;
    readonly defaultZeroPoint: number;
  };
  readonly shape: number[];
  readonly recipe: Recipe;
  readonly isIndexed: boolean;
  readonly doubts: { readonly sides: [Recipe, Recipe]; readonly count: number; readonly error: Facts }[];
}

/** `model::catalog::Entry`. */
export interface Entry {
  readonly name: string;
  readonly origin: "initializer" | "constant" | "attribute";
  readonly scope: number;
  readonly role: "weight" | "scale" | "zeroPoint" | "constant";
  readonly label?: string;
  readonly unresolved?: string;
  readonly uses: number[];
  readonly storage?: Storage;
  readonly broken?: { readonly error: Facts; readonly dtype?: number; readonly shape: number[]; readonly nnz?: number };
  readonly quantized?: Quantized;
  readonly unreal?: Facts;
}

/** `model::catalog::Catalog`. */
export interface Catalog {
  readonly irVersion: number;
  readonly producer: string;
  readonly producerVersion: string;
  readonly opsets: [string, number][];
  readonly properties: [string, string][];
  readonly operators: [string, string, number][];
  readonly inputs: Port[];
  readonly outputs: Port[];
  readonly scopes: { readonly parent: number; readonly label: string }[];
  readonly consumers: [string, string][];
  readonly tensors: Entry[];
  readonly roster: Uint8Array;
}

/** `model::pairing::Pairing`. */
export interface Pairing {
  readonly pairs: [number, number, boolean][];
  readonly onlyInReference: number[];
  readonly onlyInCandidate: number[];
}

/** `analysis::compare::Figures`. */
export interface Figures {
  readonly maxAbsError: number;
  readonly rmse: number;
  readonly sqnrDb: number;
  readonly cosine: number;
  readonly nonFiniteMismatches: number;
}

/** `decode::read::Form`. */
export const Form = { float32: 0, raw: 1, carried: 2 } as const;
export type Form = (typeof Form)[keyof typeof Form];
