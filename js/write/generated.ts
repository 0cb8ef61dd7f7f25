// Made from the Rust types by `npm run generate`.
import * as read from "../engine/read.js";
import * as write from "../engine/write.js";
import type { HostFile } from "../engine/files.js";
type Reader = read.Reader;
type Writer = write.Writer;

export type Request<Result> = readonly [encode: (to: Writer) => void, decode: (from: Reader) => Result];

export interface CalibratedWeight { readonly ids: ReadonlyArray<number>; readonly digest: number; readonly scaleDtype: DType; readonly rounded: Rounded; readonly gain: number; }
export function readCalibratedWeight(from: Reader): CalibratedWeight { return { ids: read.list(from, read.unsigned), digest: read.unsigned(from), scaleDtype: readDType(from), rounded: readRounded(from), gain: read.float(from), }; }
export function writeCalibratedWeight(to: Writer, value: CalibratedWeight): void { write.list(to, value.ids, write.unsigned); write.unsigned(to, value.digest); writeDType(to, value.scaleDtype); writeRounded(to, value.rounded); write.float(to, value.gain);  }

export interface Calibration { readonly weights: ReadonlyArray<CalibratedWeight>; readonly sensitivities: ReadonlyArray<Sensitivity>; }
export function readCalibration(from: Reader): Calibration { return { weights: read.list(from, readCalibratedWeight), sensitivities: read.list(from, readSensitivity), }; }
export function writeCalibration(to: Writer, value: Calibration): void { write.list(to, value.weights, writeCalibratedWeight); write.list(to, value.sensitivities, writeSensitivity);  }

export interface Catalog { readonly entries: HostFile; readonly starts: HostFile; readonly count: number; }
export function readCatalog(from: Reader): Catalog { return { entries: read.file(from), starts: read.file(from), count: read.unsigned(from), }; }
export function writeCatalog(to: Writer, value: Catalog): void { write.file(to, value.entries); write.file(to, value.starts); write.unsigned(to, value.count);  }

export interface Changed { readonly id: number; readonly format: WeightFormat; readonly byteLength: number; readonly isCalibrated: boolean; }
export function readChanged(from: Reader): Changed { return { id: read.unsigned(from), format: readWeightFormat(from), byteLength: read.unsigned(from), isCalibrated: read.flag(from), }; }
export function writeChanged(to: Writer, value: Changed): void { write.unsigned(to, value.id); writeWeightFormat(to, value.format); write.unsigned(to, value.byteLength); write.flag(to, value.isCalibrated);  }

export interface Channels { readonly count: number; readonly run: number; }
export function readChannels(from: Reader): Channels { return { count: read.unsigned(from), run: read.unsigned(from), }; }
export function writeChannels(to: Writer, value: Channels): void { write.unsigned(to, value.count); write.unsigned(to, value.run);  }

export interface Chunk { readonly byteLength: number; readonly pieces: ReadonlyArray<Piece>; }
export function readChunk(from: Reader): Chunk { return { byteLength: read.unsigned(from), pieces: read.list(from, readPiece), }; }
export function writeChunk(to: Writer, value: Chunk): void { write.unsigned(to, value.byteLength); write.list(to, value.pieces, writePiece);  }

const dTypeNames = ["float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"] as const;
export type DType = (typeof dTypeNames)[number];
export function readDType(from: Reader): DType { return dTypeNames[read.unsigned(from)] as DType; }
export function writeDType(to: Writer, value: DType): void { write.unsigned(to, dTypeNames.indexOf(value)); }

export type Data = | { readonly kind: "range"; readonly value: FileRange; } | { readonly kind: "fields"; readonly value: Uint8Array; } ;
export function readData(from: Reader): Data { switch (read.unsigned(from)) { case 0: return { kind: "range", value: readFileRange(from), }; default: return { kind: "fields", value: read.bytes(from), }; } }
export function writeData(to: Writer, value: Data): void { switch (value.kind) { case "range": write.unsigned(to, 0); writeFileRange(to, value.value); break; case "fields": write.unsigned(to, 1); write.bytes(to, value.value); break; } }

export interface Draft { readonly files: ReadonlyArray<DraftFile>; readonly changed: ReadonlyArray<Changed>; readonly skipped: ReadonlyArray<Skipped>; }
export function readDraft(from: Reader): Draft { return { files: read.list(from, readDraftFile), changed: read.list(from, readChanged), skipped: read.list(from, readSkipped), }; }
export function writeDraft(to: Writer, value: Draft): void { write.list(to, value.files, writeDraftFile); write.list(to, value.changed, writeChanged); write.list(to, value.skipped, writeSkipped);  }

export interface DraftFile { readonly name: string; readonly chunks: ReadonlyArray<Chunk>; }
export function readDraftFile(from: Reader): DraftFile { return { name: read.text(from), chunks: read.list(from, readChunk), }; }
export function writeDraftFile(to: Writer, value: DraftFile): void { write.text(to, value.name); write.list(to, value.chunks, writeChunk);  }

export type ExternalData = | { readonly kind: "automatic"; } | { readonly kind: "never"; } | { readonly kind: "at"; readonly value: string; } ;
export function readExternalData(from: Reader): ExternalData { switch (read.unsigned(from)) { case 0: return { kind: "automatic", }; case 1: return { kind: "never", }; default: return { kind: "at", value: read.text(from), }; } }
export function writeExternalData(to: Writer, value: ExternalData): void { switch (value.kind) { case "automatic": write.unsigned(to, 0); break; case "never": write.unsigned(to, 1); break; case "at": write.unsigned(to, 2); write.text(to, value.value); break; } }

export interface File { readonly id: HostFile; readonly size: number; readonly isPage: boolean; }
export function readFile(from: Reader): File { return { id: read.file(from), size: read.unsigned(from), isPage: read.flag(from), }; }
export function writeFile(to: Writer, value: File): void { write.file(to, value.id); write.unsigned(to, value.size); write.flag(to, value.isPage);  }

export interface FileRange { readonly file: HostFile; readonly start: number; readonly end: number; }
export function readFileRange(from: Reader): FileRange { return { file: read.file(from), start: read.unsigned(from), end: read.unsigned(from), }; }
export function writeFileRange(to: Writer, value: FileRange): void { write.file(to, value.file); write.unsigned(to, value.start); write.unsigned(to, value.end);  }

export type Goal = | { readonly kind: "exactly"; readonly value: WeightFormat; } | { readonly kind: "preferably"; readonly value: WeightFormat; } | { readonly kind: "budget"; } ;
export function readGoal(from: Reader): Goal { switch (read.unsigned(from)) { case 0: return { kind: "exactly", value: readWeightFormat(from), }; case 1: return { kind: "preferably", value: readWeightFormat(from), }; default: return { kind: "budget", }; } }
export function writeGoal(to: Writer, value: Goal): void { switch (value.kind) { case "exactly": write.unsigned(to, 0); writeWeightFormat(to, value.value); break; case "preferably": write.unsigned(to, 1); writeWeightFormat(to, value.value); break; case "budget": write.unsigned(to, 2); break; } }

export interface Matrix { readonly lines: number; readonly length: number; readonly isTransposed: boolean; readonly dtype: DType; readonly scaleDtype: DType; }
export function readMatrix(from: Reader): Matrix { return { lines: read.unsigned(from), length: read.unsigned(from), isTransposed: read.flag(from), dtype: readDType(from), scaleDtype: readDType(from), }; }
export function writeMatrix(to: Writer, value: Matrix): void { write.unsigned(to, value.lines); write.unsigned(to, value.length); write.flag(to, value.isTransposed); writeDType(to, value.dtype); writeDType(to, value.scaleDtype);  }

export interface OpenModel { readonly file: File; readonly catalog: Catalog; }
export function readOpenModel(from: Reader): OpenModel { return { file: readFile(from), catalog: readCatalog(from), }; }
export function writeOpenModel(to: Writer, value: OpenModel): void { writeFile(to, value.file); writeCatalog(to, value.catalog);  }

export interface Options { readonly weights: ReadonlyArray<Wanted>; readonly maxBytes: number | null; readonly calibration: Calibration | null; readonly replacements: ReadonlyArray<Replacement>; readonly externalData: ExternalData; readonly name: string; }
export function readOptions(from: Reader): Options { return { weights: read.list(from, readWanted), maxBytes: read.optional(from, read.unsigned), calibration: read.optional(from, readCalibration), replacements: read.list(from, readReplacement), externalData: readExternalData(from), name: read.text(from), }; }
export function writeOptions(to: Writer, value: Options): void { write.list(to, value.weights, writeWanted); write.optional(to, value.maxBytes, write.unsigned); write.optional(to, value.calibration, writeCalibration); write.list(to, value.replacements, writeReplacement); writeExternalData(to, value.externalData); write.text(to, value.name);  }

export type Piece = | { readonly kind: "bytes"; readonly value: Uint8Array; } | { readonly kind: "zeros"; readonly value: number; } | { readonly kind: "made"; readonly data: Data; readonly recipe: Recipe; readonly first: number; readonly count: number; } ;
export function readPiece(from: Reader): Piece { switch (read.unsigned(from)) { case 0: return { kind: "bytes", value: read.bytes(from), }; case 1: return { kind: "zeros", value: read.unsigned(from), }; default: return { kind: "made", data: readData(from), recipe: readRecipe(from), first: read.unsigned(from), count: read.unsigned(from), }; } }
export function writePiece(to: Writer, value: Piece): void { switch (value.kind) { case "bytes": write.unsigned(to, 0); write.bytes(to, value.value); break; case "zeros": write.unsigned(to, 1); write.unsigned(to, value.value); break; case "made": write.unsigned(to, 2); writeData(to, value.data); writeRecipe(to, value.recipe); write.unsigned(to, value.first); write.unsigned(to, value.count); break; } }

export type Recipe = | { readonly kind: "copy"; } | { readonly kind: "float16"; readonly from: DType; } | { readonly kind: "int8"; readonly from: DType; readonly channels: Channels; readonly scales: HostFile; } | { readonly kind: "int4Codes"; readonly from: DType; readonly matrix: Matrix; } | { readonly kind: "int4Scales"; readonly from: DType; readonly matrix: Matrix; } ;
export function readRecipe(from: Reader): Recipe { switch (read.unsigned(from)) { case 0: return { kind: "copy", }; case 1: return { kind: "float16", from: readDType(from), }; case 2: return { kind: "int8", from: readDType(from), channels: readChannels(from), scales: read.file(from), }; case 3: return { kind: "int4Codes", from: readDType(from), matrix: readMatrix(from), }; default: return { kind: "int4Scales", from: readDType(from), matrix: readMatrix(from), }; } }
export function writeRecipe(to: Writer, value: Recipe): void { switch (value.kind) { case "copy": write.unsigned(to, 0); break; case "float16": write.unsigned(to, 1); writeDType(to, value.from); break; case "int8": write.unsigned(to, 2); writeDType(to, value.from); writeChannels(to, value.channels); write.file(to, value.scales); break; case "int4Codes": write.unsigned(to, 3); writeDType(to, value.from); writeMatrix(to, value.matrix); break; case "int4Scales": write.unsigned(to, 4); writeDType(to, value.from); writeMatrix(to, value.matrix); break; } }

export interface Replacement { readonly id: number; readonly dtype: DType; readonly shape: ReadonlyArray<number>; readonly data: FileRange; }
export function readReplacement(from: Reader): Replacement { return { id: read.unsigned(from), dtype: readDType(from), shape: read.list(from, read.unsigned), data: readFileRange(from), }; }
export function writeReplacement(to: Writer, value: Replacement): void { write.unsigned(to, value.id); writeDType(to, value.dtype); write.list(to, value.shape, write.unsigned); writeFileRange(to, value.data);  }

export interface Rounded { readonly codes: HostFile; readonly scales: HostFile; readonly zeroPoints: HostFile | null; }
export function readRounded(from: Reader): Rounded { return { codes: read.file(from), scales: read.file(from), zeroPoints: read.optional(from, read.file), }; }
export function writeRounded(to: Writer, value: Rounded): void { write.file(to, value.codes); write.file(to, value.scales); write.optional(to, value.zeroPoints, write.file);  }

export interface Sensitivity { readonly ids: ReadonlyArray<number>; readonly harmPerError: number; }
export function readSensitivity(from: Reader): Sensitivity { return { ids: read.list(from, read.unsigned), harmPerError: read.float(from), }; }
export function writeSensitivity(to: Writer, value: Sensitivity): void { write.list(to, value.ids, write.unsigned); write.float(to, value.harmPerError);  }

export interface Skipped { readonly id: number; readonly reason: string; }
export function readSkipped(from: Reader): Skipped { return { id: read.unsigned(from), reason: read.text(from), }; }
export function writeSkipped(to: Writer, value: Skipped): void { write.unsigned(to, value.id); write.text(to, value.reason);  }

export interface Wanted { readonly id: number; readonly goal: Goal; }
export function readWanted(from: Reader): Wanted { return { id: read.unsigned(from), goal: readGoal(from), }; }
export function writeWanted(to: Writer, value: Wanted): void { write.unsigned(to, value.id); writeGoal(to, value.goal);  }

const weightFormatNames = ["float16", "int8", "int4"] as const;
export type WeightFormat = (typeof weightFormatNames)[number];
export function readWeightFormat(from: Reader): WeightFormat { return weightFormatNames[read.unsigned(from)] as WeightFormat; }
export function writeWeightFormat(to: Writer, value: WeightFormat): void { write.unsigned(to, weightFormatNames.indexOf(value)); }

export function rewrite(model: OpenModel, options: Options): Request<Draft> { return [(to) => { write.unsigned(to, 2); write.unsigned(to, 0); writeOpenModel(to, model); writeOptions(to, options); }, (from) => readDraft(from)]; }
export function index(model: OpenModel, location: string): Request<ReadonlyArray<Chunk>> { return [(to) => { write.unsigned(to, 2); write.unsigned(to, 1); writeOpenModel(to, model); write.text(to, location); }, (from) => read.list(from, readChunk)]; }
export function produce(model: File, chunk: Chunk, out: HostFile): Request<undefined> { return [(to) => { write.unsigned(to, 2); write.unsigned(to, 2); writeFile(to, model); writeChunk(to, chunk); write.file(to, out); }, (from) => read.nothing(from)]; }
