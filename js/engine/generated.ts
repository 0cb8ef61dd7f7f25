// Made from the Rust types by `npm run generate`.
import * as read from "./read.js";
import * as write from "./write.js";
import type { HostFile } from "./files.js";
type Reader = read.Reader;
type Writer = write.Writer;

export type Request<Result> = readonly [encode: (to: Writer) => void, decode: (from: Reader) => Result];

export const DTYPES: readonly (readonly [name: DType, bits: number, carrier: DType, isNumpy: boolean])[] = [
  ["float32", 32, "float32", true],
  ["uint8", 8, "uint8", true],
  ["int8", 8, "int8", true],
  ["uint16", 16, "uint16", true],
  ["int16", 16, "int16", true],
  ["int32", 32, "int32", true],
  ["int64", 64, "int64", true],
  ["string", 64, "string", true],
  ["bool", 8, "uint8", true],
  ["float16", 16, "float32", true],
  ["float64", 64, "float64", true],
  ["uint32", 32, "uint32", true],
  ["uint64", 64, "uint64", true],
  ["complex64", 64, "float32", true],
  ["complex128", 128, "float64", true],
  ["bfloat16", 16, "float32", false],
  ["float8e4m3fn", 8, "float32", false],
  ["float8e4m3fnuz", 8, "float32", false],
  ["float8e5m2", 8, "float32", false],
  ["float8e5m2fnuz", 8, "float32", false],
  ["uint4", 4, "uint8", false],
  ["int4", 4, "int8", false],
  ["float4e2m1", 4, "float32", false],
  ["float8e8m0", 8, "float32", false],
  ["uint2", 2, "uint8", false],
  ["int2", 2, "int8", false],
  ["float6e2m3", 6, "float32", false],
  ["float6e3m2", 6, "float32", false],
];

export interface Address { readonly file: HostFile; readonly offset: number; }
export function readAddress(from: Reader): Address { return { file: read.file(from), offset: read.unsigned(from), }; }
export function writeAddress(to: Writer, value: Address): void { write.file(to, value.file); write.unsigned(to, value.offset);  }

export type Answer = | { readonly kind: "ready"; } | { readonly kind: "opened"; readonly value: File; } | { readonly kind: "failed"; readonly value: Facts; } ;
export function readAnswer(from: Reader): Answer { switch (read.unsigned(from)) { case 0: return { kind: "ready", }; case 1: return { kind: "opened", value: readFile(from), }; default: return { kind: "failed", value: readFacts(from), }; } }
export function writeAnswer(to: Writer, value: Answer): void { switch (value.kind) { case "ready": write.unsigned(to, 0); break; case "opened": write.unsigned(to, 1); writeFile(to, value.value); break; case "failed": write.unsigned(to, 2); writeFacts(to, value.value); break; } }

export interface AxisErrors { readonly sqnrDb: HostFile; readonly maxAbsError: HostFile; }
export function readAxisErrors(from: Reader): AxisErrors { return { sqnrDb: read.file(from), maxAbsError: read.file(from), }; }
export function writeAxisErrors(to: Writer, value: AxisErrors): void { write.file(to, value.sqnrDb); write.file(to, value.maxAbsError);  }

export interface AxisStats { readonly min: HostFile; readonly max: HostFile; readonly mean: HostFile; readonly std: HostFile; }
export function readAxisStats(from: Reader): AxisStats { return { min: read.file(from), max: read.file(from), mean: read.file(from), std: read.file(from), }; }
export function writeAxisStats(to: Writer, value: AxisStats): void { write.file(to, value.min); write.file(to, value.max); write.file(to, value.mean); write.file(to, value.std);  }

export interface Catalog { readonly entries: HostFile; readonly starts: HostFile; readonly count: number; }
export function readCatalog(from: Reader): Catalog { return { entries: read.file(from), starts: read.file(from), count: read.unsigned(from), }; }
export function writeCatalog(to: Writer, value: Catalog): void { write.file(to, value.entries); write.file(to, value.starts); write.unsigned(to, value.count);  }

export interface Cells { readonly rows: number; readonly columns: number; readonly min: HostFile; readonly max: HostFile; readonly mean: HostFile; readonly nonFinite: HostFile; readonly nans: HostFile; }
export function readCells(from: Reader): Cells { return { rows: read.unsigned(from), columns: read.unsigned(from), min: read.file(from), max: read.file(from), mean: read.file(from), nonFinite: read.file(from), nans: read.file(from), }; }
export function writeCells(to: Writer, value: Cells): void { write.unsigned(to, value.rows); write.unsigned(to, value.columns); write.file(to, value.min); write.file(to, value.max); write.file(to, value.mean); write.file(to, value.nonFinite); write.file(to, value.nans);  }

const codeNames = ["MALFORMED", "TRUNCATED", "WRONG_FORMAT", "UNSUPPORTED", "INVALID_DTYPE", "INVALID_SHAPE", "SIZE_MISMATCH", "INVALID_DATA", "INVALID_SPARSE", "INVALID_QUANTIZATION", "EXTERNAL_DATA", "NOT_FOUND", "INVALID_ARGUMENT", "TOO_LARGE", "IO", "RUNTIME", "INTERNAL"] as const;
export type Code = (typeof codeNames)[number];
export function readCode(from: Reader): Code { return codeNames[read.unsigned(from)] as Code; }
export function writeCode(to: Writer, value: Code): void { write.unsigned(to, codeNames.indexOf(value)); }

export interface Comparison { readonly verdict: Verdict; readonly pairs: ReadonlyArray<Measured>; readonly unmeasured: ReadonlyArray<readonly [Pair, Facts]>; readonly onlyInReference: ReadonlyArray<number>; readonly onlyInCandidate: ReadonlyArray<number>; readonly summary: Summary; }
export function readComparison(from: Reader): Comparison { return { verdict: readVerdict(from), pairs: read.list(from, readMeasured), unmeasured: read.list(from, (from) => read.pair(from, readPair, readFacts)), onlyInReference: read.list(from, read.unsigned), onlyInCandidate: read.list(from, read.unsigned), summary: readSummary(from), }; }
export function writeComparison(to: Writer, value: Comparison): void { writeVerdict(to, value.verdict); write.list(to, value.pairs, writeMeasured); write.list(to, value.unmeasured, (to, item) => write.pair(to, item, writePair, writeFacts)); write.list(to, value.onlyInReference, write.unsigned); write.list(to, value.onlyInCandidate, write.unsigned); writeSummary(to, value.summary);  }

const dTypeNames = ["float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"] as const;
export type DType = (typeof dTypeNames)[number];
export function readDType(from: Reader): DType { return dTypeNames[read.unsigned(from)] as DType; }
export function writeDType(to: Writer, value: DType): void { write.unsigned(to, dTypeNames.indexOf(value)); }

export interface Diagnostic { readonly tensor: number; readonly isError: boolean; readonly warning: Warning | null; readonly index: number | null; readonly isIntended: boolean; readonly error: Facts; }
export function readDiagnostic(from: Reader): Diagnostic { return { tensor: read.unsigned(from), isError: read.flag(from), warning: read.optional(from, readWarning), index: read.optional(from, read.unsigned), isIntended: read.flag(from), error: readFacts(from), }; }
export function writeDiagnostic(to: Writer, value: Diagnostic): void { write.unsigned(to, value.tensor); write.flag(to, value.isError); write.optional(to, value.warning, writeWarning); write.optional(to, value.index, write.unsigned); write.flag(to, value.isIntended); writeFacts(to, value.error);  }

export interface Dim { readonly size: number | null; readonly name: string | null; readonly denotation: string | null; }
export function readDim(from: Reader): Dim { return { size: read.optional(from, read.float), name: read.optional(from, read.text), denotation: read.optional(from, read.text), }; }
export function writeDim(to: Writer, value: Dim): void { write.optional(to, value.size, write.float); write.optional(to, value.name, write.text); write.optional(to, value.denotation, write.text);  }

export interface Facts { readonly code: Code; readonly message: string; readonly tensor: string | null; readonly byteOffset: number | null; readonly expected: number | null; readonly found: number | null; readonly location: string | null; readonly hint: string | null; readonly option: string | null; readonly status: number | null; }
export function readFacts(from: Reader): Facts { return { code: readCode(from), message: read.text(from), tensor: read.optional(from, read.text), byteOffset: read.optional(from, read.unsigned), expected: read.optional(from, read.unsigned), found: read.optional(from, read.unsigned), location: read.optional(from, read.text), hint: read.optional(from, read.text), option: read.optional(from, read.text), status: read.optional(from, read.unsigned), }; }
export function writeFacts(to: Writer, value: Facts): void { writeCode(to, value.code); write.text(to, value.message); write.optional(to, value.tensor, write.text); write.optional(to, value.byteOffset, write.unsigned); write.optional(to, value.expected, write.unsigned); write.optional(to, value.found, write.unsigned); write.optional(to, value.location, write.text); write.optional(to, value.hint, write.text); write.optional(to, value.option, write.text); write.optional(to, value.status, write.unsigned);  }

export interface Feed { readonly name: string; readonly subject: string; readonly expected: TensorType; readonly dtype: string; readonly shape: ReadonlyArray<number>; }
export function readFeed(from: Reader): Feed { return { name: read.text(from), subject: read.text(from), expected: readTensorType(from), dtype: read.text(from), shape: read.list(from, read.unsigned), }; }
export function writeFeed(to: Writer, value: Feed): void { write.text(to, value.name); write.text(to, value.subject); writeTensorType(to, value.expected); write.text(to, value.dtype); write.list(to, value.shape, write.unsigned);  }

export interface Figures { readonly maxAbsError: number; readonly rmse: number; readonly sqnrDb: number; readonly cosine: number; readonly nonFiniteMismatches: number; }
export function readFigures(from: Reader): Figures { return { maxAbsError: read.float(from), rmse: read.float(from), sqnrDb: read.float(from), cosine: read.float(from), nonFiniteMismatches: read.unsigned(from), }; }
export function writeFigures(to: Writer, value: Figures): void { write.float(to, value.maxAbsError); write.float(to, value.rmse); write.float(to, value.sqnrDb); write.float(to, value.cosine); write.unsigned(to, value.nonFiniteMismatches);  }

export interface File { readonly id: HostFile; readonly size: number; readonly isPage: boolean; }
export function readFile(from: Reader): File { return { id: read.file(from), size: read.unsigned(from), isPage: read.flag(from), }; }
export function writeFile(to: Writer, value: File): void { write.file(to, value.id); write.unsigned(to, value.size); write.flag(to, value.isPage);  }

const fileFormatNames = ["onnx", "safetensors", "gguf", "npy", "npz", "run"] as const;
export type FileFormat = (typeof fileFormatNames)[number];
export function readFileFormat(from: Reader): FileFormat { return fileFormatNames[read.unsigned(from)] as FileFormat; }
export function writeFileFormat(to: Writer, value: FileFormat): void { write.unsigned(to, fileFormatNames.indexOf(value)); }

export interface FileRange { readonly file: HostFile; readonly start: number; readonly end: number; }
export function readFileRange(from: Reader): FileRange { return { file: read.file(from), start: read.unsigned(from), end: read.unsigned(from), }; }
export function writeFileRange(to: Writer, value: FileRange): void { write.file(to, value.file); write.unsigned(to, value.start); write.unsigned(to, value.end);  }

export interface Finding { readonly kind: FindingKind; readonly result: Outcome | null; readonly message: string; readonly reference: number | null; readonly candidate: number | null; }
export function readFinding(from: Reader): Finding { return { kind: readFindingKind(from), result: read.optional(from, readOutcome), message: read.text(from), reference: read.optional(from, read.unsigned), candidate: read.optional(from, read.unsigned), }; }
export function writeFinding(to: Writer, value: Finding): void { writeFindingKind(to, value.kind); write.optional(to, value.result, writeOutcome); write.text(to, value.message); write.optional(to, value.reference, write.unsigned); write.optional(to, value.candidate, write.unsigned);  }

const findingKindNames = ["misplaced", "turned", "nonFinite", "error", "noOrigin", "lost", "constant", "unmeasured", "coverage", "leftOut"] as const;
export type FindingKind = (typeof findingKindNames)[number];
export function readFindingKind(from: Reader): FindingKind { return findingKindNames[read.unsigned(from)] as FindingKind; }
export function writeFindingKind(to: Writer, value: FindingKind): void { write.unsigned(to, findingKindNames.indexOf(value)); }

const formNames = ["float32", "raw", "carried"] as const;
export type Form = (typeof formNames)[number];
export function readForm(from: Reader): Form { return formNames[read.unsigned(from)] as Form; }
export function writeForm(to: Writer, value: Form): void { write.unsigned(to, formNames.indexOf(value)); }

export interface Given { readonly scales: Numbers; readonly zeros: Numbers | null; readonly axis: number | null; readonly blockSize: number; }
export function readGiven(from: Reader): Given { return { scales: readNumbers(from), zeros: read.optional(from, readNumbers), axis: read.optional(from, read.signed), blockSize: read.unsigned(from), }; }
export function writeGiven(to: Writer, value: Given): void { writeNumbers(to, value.scales); write.optional(to, value.zeros, writeNumbers); write.optional(to, value.axis, write.signed); write.unsigned(to, value.blockSize);  }

export interface GivenPair { readonly reference: number; readonly candidate: number; readonly referenceSlice: ReadonlyArray<SlicePart>; readonly candidateSlice: ReadonlyArray<SlicePart>; readonly transposed: boolean | null; }
export function readGivenPair(from: Reader): GivenPair { return { reference: read.unsigned(from), candidate: read.unsigned(from), referenceSlice: read.list(from, readSlicePart), candidateSlice: read.list(from, readSlicePart), transposed: read.optional(from, read.flag), }; }
export function writeGivenPair(to: Writer, value: GivenPair): void { write.unsigned(to, value.reference); write.unsigned(to, value.candidate); write.list(to, value.referenceSlice, writeSlicePart); write.list(to, value.candidateSlice, writeSlicePart); write.optional(to, value.transposed, write.flag);  }

const granularityNames = ["tensor", "axis", "block"] as const;
export type Granularity = (typeof granularityNames)[number];
export function readGranularity(from: Reader): Granularity { return granularityNames[read.unsigned(from)] as Granularity; }
export function writeGranularity(to: Writer, value: Granularity): void { write.unsigned(to, granularityNames.indexOf(value)); }

export interface Header { readonly metadata: Metadata; readonly inputs: ReadonlyArray<Port>; readonly outputs: ReadonlyArray<Port>; readonly scopes: ReadonlyArray<Scope>; readonly nodes: ReadonlyArray<readonly [string, string]>; }
export function readHeader(from: Reader): Header { return { metadata: readMetadata(from), inputs: read.list(from, readPort), outputs: read.list(from, readPort), scopes: read.list(from, readScope), nodes: read.list(from, (from) => read.pair(from, read.text, read.text)), }; }
export function writeHeader(to: Writer, value: Header): void { writeMetadata(to, value.metadata); write.list(to, value.inputs, writePort); write.list(to, value.outputs, writePort); write.list(to, value.scopes, writeScope); write.list(to, value.nodes, (to, item) => write.pair(to, item, write.text, write.text));  }

export interface Loaded { readonly values: Uint8Array; readonly text: FileRange | null; readonly done: number; }
export function readLoaded(from: Reader): Loaded { return { values: read.bytes(from), text: read.optional(from, readFileRange), done: read.float(from), }; }
export function writeLoaded(to: Writer, value: Loaded): void { write.bytes(to, value.values); write.optional(to, value.text, writeFileRange); write.float(to, value.done);  }

const matchedByNames = ["name", "graph", "values", "caller"] as const;
export type MatchedBy = (typeof matchedByNames)[number];
export function readMatchedBy(from: Reader): MatchedBy { return matchedByNames[read.unsigned(from)] as MatchedBy; }
export function writeMatchedBy(to: Writer, value: MatchedBy): void { write.unsigned(to, matchedByNames.indexOf(value)); }

export interface Measured { readonly pair: Pair; readonly isWeight: boolean; readonly matchedBy: MatchedBy; readonly conversion: string | null; readonly figures: Figures; readonly result: Outcome; }
export function readMeasured(from: Reader): Measured { return { pair: readPair(from), isWeight: read.flag(from), matchedBy: readMatchedBy(from), conversion: read.optional(from, read.text), figures: readFigures(from), result: readOutcome(from), }; }
export function writeMeasured(to: Writer, value: Measured): void { writePair(to, value.pair); write.flag(to, value.isWeight); writeMatchedBy(to, value.matchedBy); write.optional(to, value.conversion, write.text); writeFigures(to, value.figures); writeOutcome(to, value.result);  }

export interface Metadata { readonly format: FileFormat; readonly irVersion: number; readonly producer: string; readonly producerVersion: string; readonly opsets: ReadonlyArray<Opset>; readonly properties: ReadonlyArray<Property>; readonly operators: ReadonlyArray<OperatorCount>; }
export function readMetadata(from: Reader): Metadata { return { format: readFileFormat(from), irVersion: read.signed(from), producer: read.text(from), producerVersion: read.text(from), opsets: read.list(from, readOpset), properties: read.list(from, readProperty), operators: read.list(from, readOperatorCount), }; }
export function writeMetadata(to: Writer, value: Metadata): void { writeFileFormat(to, value.format); write.signed(to, value.irVersion); write.text(to, value.producer); write.text(to, value.producerVersion); write.list(to, value.opsets, writeOpset); write.list(to, value.properties, writeProperty); write.list(to, value.operators, writeOperatorCount);  }

export interface NonZeros { readonly values: ReadonlyArray<HostFile>; readonly positions: ReadonlyArray<HostFile>; readonly nnz: number; }
export function readNonZeros(from: Reader): NonZeros { return { values: read.list(from, read.file), positions: read.list(from, read.file), nnz: read.unsigned(from), }; }
export function writeNonZeros(to: Writer, value: NonZeros): void { write.list(to, value.values, write.file); write.list(to, value.positions, write.file); write.unsigned(to, value.nnz);  }

export interface Numbers { readonly array: HostFile; readonly dtype: DType; readonly count: number; }
export function readNumbers(from: Reader): Numbers { return { array: read.file(from), dtype: readDType(from), count: read.unsigned(from), }; }
export function writeNumbers(to: Writer, value: Numbers): void { write.file(to, value.array); writeDType(to, value.dtype); write.unsigned(to, value.count);  }

export interface OpenModel { readonly file: File; readonly catalog: Catalog; }
export function readOpenModel(from: Reader): OpenModel { return { file: readFile(from), catalog: readCatalog(from), }; }
export function writeOpenModel(to: Writer, value: OpenModel): void { writeFile(to, value.file); writeCatalog(to, value.catalog);  }

export interface Opened { readonly header: Header; readonly catalog: Catalog; readonly locations: ReadonlyArray<string>; }
export function readOpened(from: Reader): Opened { return { header: readHeader(from), catalog: readCatalog(from), locations: read.list(from, read.text), }; }
export function writeOpened(to: Writer, value: Opened): void { writeHeader(to, value.header); writeCatalog(to, value.catalog); write.list(to, value.locations, write.text);  }

export interface OperatorCount { readonly domain: string; readonly opType: string; readonly count: number; }
export function readOperatorCount(from: Reader): OperatorCount { return { domain: read.text(from), opType: read.text(from), count: read.unsigned(from), }; }
export function writeOperatorCount(to: Writer, value: OperatorCount): void { write.text(to, value.domain); write.text(to, value.opType); write.unsigned(to, value.count);  }

export interface Opset { readonly domain: string; readonly version: number; }
export function readOpset(from: Reader): Opset { return { domain: read.text(from), version: read.signed(from), }; }
export function writeOpset(to: Writer, value: Opset): void { write.text(to, value.domain); write.signed(to, value.version);  }

export interface Options { readonly excludedReferences: ReadonlyArray<number>; readonly excludedCandidates: ReadonlyArray<number>; readonly pairs: ReadonlyArray<GivenPair>; readonly minSqnrDb: number | null; readonly minCoverage: number | null; }
export function readOptions(from: Reader): Options { return { excludedReferences: read.list(from, read.unsigned), excludedCandidates: read.list(from, read.unsigned), pairs: read.list(from, readGivenPair), minSqnrDb: read.optional(from, read.float), minCoverage: read.optional(from, read.float), }; }
export function writeOptions(to: Writer, value: Options): void { write.list(to, value.excludedReferences, write.unsigned); write.list(to, value.excludedCandidates, write.unsigned); write.list(to, value.pairs, writeGivenPair); write.optional(to, value.minSqnrDb, write.float); write.optional(to, value.minCoverage, write.float);  }

const outcomeNames = ["identical", "rounded", "unknown", "different"] as const;
export type Outcome = (typeof outcomeNames)[number];
export function readOutcome(from: Reader): Outcome { return outcomeNames[read.unsigned(from)] as Outcome; }
export function writeOutcome(to: Writer, value: Outcome): void { write.unsigned(to, outcomeNames.indexOf(value)); }

export interface Pair { readonly reference: number; readonly candidate: number; readonly transposed: boolean; readonly referenceSlice: ReadonlyArray<SlicePart>; readonly candidateSlice: ReadonlyArray<SlicePart>; readonly referenceConversion: Uint8Array | null; readonly candidateConversion: Uint8Array | null; }
export function readPair(from: Reader): Pair { return { reference: read.unsigned(from), candidate: read.unsigned(from), transposed: read.flag(from), referenceSlice: read.list(from, readSlicePart), candidateSlice: read.list(from, readSlicePart), referenceConversion: read.optional(from, read.bytes), candidateConversion: read.optional(from, read.bytes), }; }
export function writePair(to: Writer, value: Pair): void { write.unsigned(to, value.reference); write.unsigned(to, value.candidate); write.flag(to, value.transposed); write.list(to, value.referenceSlice, writeSlicePart); write.list(to, value.candidateSlice, writeSlicePart); write.optional(to, value.referenceConversion, write.bytes); write.optional(to, value.candidateConversion, write.bytes);  }

export interface Plain { readonly name: string; readonly dtype: DType; readonly shape: ReadonlyArray<number>; readonly offset: number; }
export function readPlain(from: Reader): Plain { return { name: read.text(from), dtype: readDType(from), shape: read.list(from, read.unsigned), offset: read.unsigned(from), }; }
export function writePlain(to: Writer, value: Plain): void { write.text(to, value.name); writeDType(to, value.dtype); write.list(to, value.shape, write.unsigned); write.unsigned(to, value.offset);  }

export interface Port { readonly name: string; readonly type: TensorType | null; readonly hasInitializer: boolean; }
export function readPort(from: Reader): Port { return { name: read.text(from), type: read.optional(from, readTensorType), hasInitializer: read.flag(from), }; }
export function writePort(to: Writer, value: Port): void { write.text(to, value.name); write.optional(to, value.type, writeTensorType); write.flag(to, value.hasInitializer);  }

export interface Producer { readonly node: string; readonly opType: string; readonly passesMask: boolean; }
export function readProducer(from: Reader): Producer { return { node: read.text(from), opType: read.text(from), passesMask: read.flag(from), }; }
export function writeProducer(to: Writer, value: Producer): void { write.text(to, value.node); write.text(to, value.opType); write.flag(to, value.passesMask);  }

export interface Property { readonly key: string; readonly value: string; }
export function readProperty(from: Reader): Property { return { key: read.text(from), value: read.text(from), }; }
export function writeProperty(to: Writer, value: Property): void { write.text(to, value.key); write.text(to, value.value);  }

export interface QuantizationInfo { readonly source: string; readonly scheme: string; readonly bits: number; readonly granularity: Granularity; readonly axis: number | null; readonly blockSize: number | null; readonly scaleIds: ReadonlyArray<number>; readonly scaleFactor: number; readonly zeroPointId: number | null; readonly defaultZeroPoint: number; }
export function readQuantizationInfo(from: Reader): QuantizationInfo { return { source: read.text(from), scheme: read.text(from), bits: read.unsigned(from), granularity: readGranularity(from), axis: read.optional(from, read.unsigned), blockSize: read.optional(from, read.unsigned), scaleIds: read.list(from, read.unsigned), scaleFactor: read.float(from), zeroPointId: read.optional(from, read.unsigned), defaultZeroPoint: read.float(from), }; }
export function writeQuantizationInfo(to: Writer, value: QuantizationInfo): void { write.text(to, value.source); write.text(to, value.scheme); write.unsigned(to, value.bits); writeGranularity(to, value.granularity); write.optional(to, value.axis, write.unsigned); write.optional(to, value.blockSize, write.unsigned); write.list(to, value.scaleIds, write.unsigned); write.float(to, value.scaleFactor); write.optional(to, value.zeroPointId, write.unsigned); write.float(to, value.defaultZeroPoint);  }

export type Reply = | { readonly kind: "done"; } | { readonly kind: "failed"; readonly value: Facts; } | { readonly kind: "waiting"; readonly job: number; readonly wait: Wait; } ;
export function readReply(from: Reader): Reply { switch (read.unsigned(from)) { case 0: return { kind: "done", }; case 1: return { kind: "failed", value: readFacts(from), }; default: return { kind: "waiting", job: read.unsigned(from), wait: readWait(from), }; } }
export function writeReply(to: Writer, value: Reply): void { switch (value.kind) { case "done": write.unsigned(to, 0); break; case "failed": write.unsigned(to, 1); writeFacts(to, value.value); break; case "waiting": write.unsigned(to, 2); write.unsigned(to, value.job); writeWait(to, value.wait); break; } }

const roleNames = ["weight", "scale", "zeroPoint", "constant", "activation"] as const;
export type Role = (typeof roleNames)[number];
export function readRole(from: Reader): Role { return roleNames[read.unsigned(from)] as Role; }
export function writeRole(to: Writer, value: Role): void { write.unsigned(to, roleNames.indexOf(value)); }

export interface Scope { readonly parent: number; readonly label: string; }
export function readScope(from: Reader): Scope { return { parent: read.unsigned(from), label: read.text(from), }; }
export function writeScope(to: Writer, value: Scope): void { write.unsigned(to, value.parent); write.text(to, value.label);  }

export interface SideFile { readonly location: string; readonly problem: Facts | null; readonly warning: Facts | null; }
export function readSideFile(from: Reader): SideFile { return { location: read.text(from), problem: read.optional(from, readFacts), warning: read.optional(from, readFacts), }; }
export function writeSideFile(to: Writer, value: SideFile): void { write.text(to, value.location); write.optional(to, value.problem, writeFacts); write.optional(to, value.warning, writeFacts);  }

export type SlicePart = | { readonly kind: "index"; readonly value: number; } | { readonly kind: "range"; readonly start: number; readonly stop: number; readonly step: number; } ;
export function readSlicePart(from: Reader): SlicePart { switch (read.unsigned(from)) { case 0: return { kind: "index", value: read.signed(from), }; default: return { kind: "range", start: read.signed(from), stop: read.signed(from), step: read.unsigned(from), }; } }
export function writeSlicePart(to: Writer, value: SlicePart): void { switch (value.kind) { case "index": write.unsigned(to, 0); write.signed(to, value.value); break; case "range": write.unsigned(to, 1); write.signed(to, value.start); write.signed(to, value.stop); write.unsigned(to, value.step); break; } }

export interface Stats { readonly count: number; readonly zeros: number; readonly nans: number; readonly infinities: number; readonly min: number | null; readonly max: number | null; readonly mean: number | null; readonly std: number | null; readonly minIndex: number | null; readonly maxIndex: number | null; }
export function readStats(from: Reader): Stats { return { count: read.unsigned(from), zeros: read.unsigned(from), nans: read.unsigned(from), infinities: read.unsigned(from), min: read.optional(from, read.float), max: read.optional(from, read.float), mean: read.optional(from, read.float), std: read.optional(from, read.float), minIndex: read.optional(from, read.unsigned), maxIndex: read.optional(from, read.unsigned), }; }
export function writeStats(to: Writer, value: Stats): void { write.unsigned(to, value.count); write.unsigned(to, value.zeros); write.unsigned(to, value.nans); write.unsigned(to, value.infinities); write.optional(to, value.min, write.float); write.optional(to, value.max, write.float); write.optional(to, value.mean, write.float); write.optional(to, value.std, write.float); write.optional(to, value.minIndex, write.unsigned); write.optional(to, value.maxIndex, write.unsigned);  }

export interface StoredArray { readonly dtype: DType; readonly shape: ReadonlyArray<number>; readonly data: FileRange; readonly text: FileRange | null; readonly kept: HostFile | null; }
export function readStoredArray(from: Reader): StoredArray { return { dtype: readDType(from), shape: read.list(from, read.unsigned), data: readFileRange(from), text: read.optional(from, readFileRange), kept: read.optional(from, read.file), }; }
export function writeStoredArray(to: Writer, value: StoredArray): void { writeDType(to, value.dtype); write.list(to, value.shape, write.unsigned); writeFileRange(to, value.data); write.optional(to, value.text, writeFileRange); write.optional(to, value.kept, write.file);  }

export interface StoredSparse { readonly shape: ReadonlyArray<number>; readonly indices: StoredArray | null; readonly positions: HostFile; readonly kept: HostFile | null; }
export function readStoredSparse(from: Reader): StoredSparse { return { shape: read.list(from, read.unsigned), indices: read.optional(from, readStoredArray), positions: read.file(from), kept: read.optional(from, read.file), }; }
export function writeStoredSparse(to: Writer, value: StoredSparse): void { write.list(to, value.shape, write.unsigned); write.optional(to, value.indices, writeStoredArray); write.file(to, value.positions); write.optional(to, value.kept, write.file);  }

export interface StoredTensor { readonly values: StoredArray; readonly sparse: StoredSparse | null; }
export function readStoredTensor(from: Reader): StoredTensor { return { values: readStoredArray(from), sparse: read.optional(from, readStoredSparse), }; }
export function writeStoredTensor(to: Writer, value: StoredTensor): void { writeStoredArray(to, value.values); write.optional(to, value.sparse, writeStoredSparse);  }

export interface Summary { readonly sqnrDb: number | null; readonly changedSqnrDb: number | null; readonly worstSqnrDb: number | null; readonly coverage: number; readonly referenceBytes: number; readonly candidateBytes: number; readonly bitsPerWeight: number; }
export function readSummary(from: Reader): Summary { return { sqnrDb: read.optional(from, read.float), changedSqnrDb: read.optional(from, read.float), worstSqnrDb: read.optional(from, read.float), coverage: read.float(from), referenceBytes: read.unsigned(from), candidateBytes: read.unsigned(from), bitsPerWeight: read.float(from), }; }
export function writeSummary(to: Writer, value: Summary): void { write.optional(to, value.sqnrDb, write.float); write.optional(to, value.changedSqnrDb, write.float); write.optional(to, value.worstSqnrDb, write.float); write.float(to, value.coverage); write.unsigned(to, value.referenceBytes); write.unsigned(to, value.candidateBytes); write.float(to, value.bitsPerWeight);  }

export type Target = | { readonly kind: "array"; readonly dtype: DType; readonly shape: ReadonlyArray<number>; readonly data: HostFile; readonly sparse: readonly [HostFile, number] | null; readonly quantization: Given | null; } | { readonly kind: "tensor"; readonly model: OpenModel; readonly id: number; readonly stored: boolean; } | { readonly kind: "loaded"; readonly value: Uint8Array; } ;
export function readTarget(from: Reader): Target { switch (read.unsigned(from)) { case 0: return { kind: "array", dtype: readDType(from), shape: read.list(from, read.unsigned), data: read.file(from), sparse: read.optional(from, (from) => read.pair(from, read.file, read.unsigned)), quantization: read.optional(from, readGiven), }; case 1: return { kind: "tensor", model: readOpenModel(from), id: read.unsigned(from), stored: read.flag(from), }; default: return { kind: "loaded", value: read.bytes(from), }; } }
export function writeTarget(to: Writer, value: Target): void { switch (value.kind) { case "array": write.unsigned(to, 0); writeDType(to, value.dtype); write.list(to, value.shape, write.unsigned); write.file(to, value.data); write.optional(to, value.sparse, (to, item) => write.pair(to, item, write.file, write.unsigned)); write.optional(to, value.quantization, writeGiven); break; case "tensor": write.unsigned(to, 1); writeOpenModel(to, value.model); write.unsigned(to, value.id); write.flag(to, value.stored); break; case "loaded": write.unsigned(to, 2); write.bytes(to, value.value); break; } }

export interface TensorInfo { readonly name: string; readonly label: string | null; readonly role: Role; readonly dtype: DType | null; readonly shape: ReadonlyArray<number>; readonly logicalShape: ReadonlyArray<number> | null; readonly byteLength: number; readonly origin: TensorOrigin; readonly scope: number; readonly consumers: ReadonlyArray<readonly [number, number]>; readonly producer: Producer | null; readonly nnz: number | null; readonly location: string | null; readonly quantization: QuantizationInfo | null; readonly unresolved: string | null; readonly problem: Facts | null; }
export function readTensorInfo(from: Reader): TensorInfo { return { name: read.text(from), label: read.optional(from, read.text), role: readRole(from), dtype: read.optional(from, readDType), shape: read.list(from, read.signed), logicalShape: read.optional(from, (from) => read.list(from, read.unsigned)), byteLength: read.unsigned(from), origin: readTensorOrigin(from), scope: read.unsigned(from), consumers: read.list(from, (from) => read.pair(from, read.unsigned, read.unsigned)), producer: read.optional(from, readProducer), nnz: read.optional(from, read.signed), location: read.optional(from, read.text), quantization: read.optional(from, readQuantizationInfo), unresolved: read.optional(from, read.text), problem: read.optional(from, readFacts), }; }
export function writeTensorInfo(to: Writer, value: TensorInfo): void { write.text(to, value.name); write.optional(to, value.label, write.text); writeRole(to, value.role); write.optional(to, value.dtype, writeDType); write.list(to, value.shape, write.signed); write.optional(to, value.logicalShape, (to, item) => write.list(to, item, write.unsigned)); write.unsigned(to, value.byteLength); writeTensorOrigin(to, value.origin); write.unsigned(to, value.scope); write.list(to, value.consumers, (to, item) => write.pair(to, item, write.unsigned, write.unsigned)); write.optional(to, value.producer, writeProducer); write.optional(to, value.nnz, write.signed); write.optional(to, value.location, write.text); write.optional(to, value.quantization, writeQuantizationInfo); write.optional(to, value.unresolved, write.text); write.optional(to, value.problem, writeFacts);  }

const tensorOriginNames = ["initializer", "constant", "attribute"] as const;
export type TensorOrigin = (typeof tensorOriginNames)[number];
export function readTensorOrigin(from: Reader): TensorOrigin { return tensorOriginNames[read.unsigned(from)] as TensorOrigin; }
export function writeTensorOrigin(to: Writer, value: TensorOrigin): void { write.unsigned(to, tensorOriginNames.indexOf(value)); }

export interface TensorType { readonly dtype: DType; readonly shape: ReadonlyArray<Dim> | null; }
export function readTensorType(from: Reader): TensorType { return { dtype: readDType(from), shape: read.optional(from, (from) => read.list(from, readDim)), }; }
export function writeTensorType(to: Writer, value: TensorType): void { writeDType(to, value.dtype); write.optional(to, value.shape, (to, item) => write.list(to, item, writeDim));  }

export interface Verdict { readonly result: Outcome; readonly findings: ReadonlyArray<Finding>; }
export function readVerdict(from: Reader): Verdict { return { result: readOutcome(from), findings: read.list(from, readFinding), }; }
export function writeVerdict(to: Writer, value: Verdict): void { writeOutcome(to, value.result); write.list(to, value.findings, writeFinding);  }

export type Wait = | { readonly kind: "fetch"; readonly ranges: ReadonlyArray<FileRange>; readonly expected: ReadonlyArray<FileRange>; readonly guesses: ReadonlyArray<FileRange>; readonly done: number; } | { readonly kind: "copy"; readonly range: FileRange; readonly to: Address; readonly done: number; } | { readonly kind: "inflate"; readonly gzip: HostFile; readonly to: HostFile; readonly isWhole: boolean; } | { readonly kind: "open"; readonly model: HostFile; readonly location: string; } | { readonly kind: "reject"; readonly model: HostFile; readonly location: string; } ;
export function readWait(from: Reader): Wait { switch (read.unsigned(from)) { case 0: return { kind: "fetch", ranges: read.list(from, readFileRange), expected: read.list(from, readFileRange), guesses: read.list(from, readFileRange), done: read.float(from), }; case 1: return { kind: "copy", range: readFileRange(from), to: readAddress(from), done: read.float(from), }; case 2: return { kind: "inflate", gzip: read.file(from), to: read.file(from), isWhole: read.flag(from), }; case 3: return { kind: "open", model: read.file(from), location: read.text(from), }; default: return { kind: "reject", model: read.file(from), location: read.text(from), }; } }
export function writeWait(to: Writer, value: Wait): void { switch (value.kind) { case "fetch": write.unsigned(to, 0); write.list(to, value.ranges, writeFileRange); write.list(to, value.expected, writeFileRange); write.list(to, value.guesses, writeFileRange); write.float(to, value.done); break; case "copy": write.unsigned(to, 1); writeFileRange(to, value.range); writeAddress(to, value.to); write.float(to, value.done); break; case "inflate": write.unsigned(to, 2); write.file(to, value.gzip); write.file(to, value.to); write.flag(to, value.isWhole); break; case "open": write.unsigned(to, 3); write.file(to, value.model); write.text(to, value.location); break; case "reject": write.unsigned(to, 4); write.file(to, value.model); write.text(to, value.location); break; } }

const warningNames = ["NON_FINITE", "FLOAT16_OVERFLOW", "NARROW_INDICES", "UNRESOLVED_QUANTIZATION"] as const;
export type Warning = (typeof warningNames)[number];
export function readWarning(from: Reader): Warning { return warningNames[read.unsigned(from)] as Warning; }
export function writeWarning(to: Writer, value: Warning): void { write.unsigned(to, warningNames.indexOf(value)); }

export function readValues(target: Target, slice: ReadonlyArray<SlicePart>, first: number, count: number, form: Form, out: HostFile | null): Request<HostFile> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 0); writeTarget(to, target); write.list(to, slice, writeSlicePart); write.unsigned(to, first); write.unsigned(to, count); writeForm(to, form); write.optional(to, out, write.file); }, (from) => read.file(from)]; }
export function stats(target: Target, slice: ReadonlyArray<SlicePart>, bins: number | null): Request<readonly [Stats, HostFile | null]> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 1); writeTarget(to, target); write.list(to, slice, writeSlicePart); write.optional(to, bins, write.unsigned); }, (from) => read.pair(from, readStats, (from) => read.optional(from, read.file))]; }
export function checkTarget(target: Target): Request<undefined> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 2); writeTarget(to, target); }, (from) => read.nothing(from)]; }
export function checkBins(bins: number): Request<undefined> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 3); write.unsigned(to, bins); }, (from) => read.nothing(from)]; }
export function sliceShape(shape: ReadonlyArray<number>, slice: ReadonlyArray<SlicePart>): Request<ReadonlyArray<number>> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 4); write.list(to, shape, write.unsigned); write.list(to, slice, writeSlicePart); }, (from) => read.list(from, read.unsigned)]; }
export function parse(message: File, isSparse: boolean): Request<readonly [string, StoredTensor]> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 5); writeFile(to, message); write.flag(to, isSparse); }, (from) => read.pair(from, read.text, readStoredTensor)]; }
export function checkLength(dtype: DType, shape: ReadonlyArray<number>, found: number, inBytes: boolean): Request<undefined> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 6); writeDType(to, dtype); write.list(to, shape, write.unsigned); write.unsigned(to, found); write.flag(to, inBytes); }, (from) => read.nothing(from)]; }
export function convert(numbers: HostFile, count: number, dtype: DType, wanted: DType): Request<readonly [HostFile, number | null]> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 7); write.file(to, numbers); write.unsigned(to, count); writeDType(to, dtype); writeDType(to, wanted); }, (from) => read.pair(from, read.file, (from) => read.optional(from, read.unsigned))]; }
export function moveChannels(data: HostFile, shape: ReadonlyArray<number>, rank: number, width: number, toLast: boolean): Request<HostFile> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 8); write.file(to, data); write.list(to, shape, write.unsigned); write.unsigned(to, rank); write.unsigned(to, width); write.flag(to, toLast); }, (from) => read.file(from)]; }
export function sparsify(data: HostFile, dtype: DType, count: number): Request<NonZeros> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 9); write.file(to, data); writeDType(to, dtype); write.unsigned(to, count); }, (from) => readNonZeros(from)]; }
export function checkSparse(shape: ReadonlyArray<number>, valuesShape: ReadonlyArray<number>, dtype: DType, indicesShape: ReadonlyArray<number>): Request<undefined> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 10); write.list(to, shape, write.unsigned); write.list(to, valuesShape, write.unsigned); writeDType(to, dtype); write.list(to, indicesShape, write.unsigned); }, (from) => read.nothing(from)]; }
export function linearize(shape: ReadonlyArray<number>, data: HostFile, dtype: DType, indicesShape: ReadonlyArray<number>): Request<HostFile> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 11); write.list(to, shape, write.unsigned); write.file(to, data); writeDType(to, dtype); write.list(to, indicesShape, write.unsigned); }, (from) => read.file(from)]; }
export function coordinates(positions: HostFile, nnz: number, shape: ReadonlyArray<number>): Request<HostFile> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 12); write.file(to, positions); write.unsigned(to, nnz); write.list(to, shape, write.unsigned); }, (from) => read.file(from)]; }
export function tensorHead(name: string, dtype: DType, shape: ReadonlyArray<number>): Request<Uint8Array> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 13); write.text(to, name); writeDType(to, dtype); write.list(to, shape, write.unsigned); }, (from) => read.bytes(from)]; }
export function stringFields(handles: HostFile, count: number, text: HostFile): Request<HostFile> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 14); write.file(to, handles); write.unsigned(to, count); write.file(to, text); }, (from) => read.file(from)]; }
export function sparseFrame(shape: ReadonlyArray<number>, valuesLength: number, indicesLength: number): Request<ReadonlyArray<Uint8Array>> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 15); write.list(to, shape, write.unsigned); write.unsigned(to, valuesLength); write.unsigned(to, indicesLength); }, (from) => read.list(from, read.bytes)]; }
export function lengthPrefix(length: number): Request<Uint8Array> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 16); write.unsigned(to, length); }, (from) => read.bytes(from)]; }
export function readLengthPrefix(head: Uint8Array): Request<readonly [number, number] | null> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 17); write.bytes(to, head); }, (from) => read.optional(from, (from) => read.pair(from, read.unsigned, read.unsigned))]; }
export function npyHeader(dtype: DType, shape: ReadonlyArray<number>, characters: number): Request<Uint8Array> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 18); writeDType(to, dtype); write.list(to, shape, write.unsigned); write.unsigned(to, characters); }, (from) => read.bytes(from)]; }
export function checkRank(rank: number): Request<undefined> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 19); write.unsigned(to, rank); }, (from) => read.nothing(from)]; }
export function decodeShape(bytes: Uint8Array, isTensorflow: boolean): Request<ReadonlyArray<Dim> | null> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 20); write.bytes(to, bytes); write.flag(to, isTensorflow); }, (from) => read.optional(from, (from) => read.list(from, readDim))]; }
export function encodeShape(shape: ReadonlyArray<Dim> | null, isTensorflow: boolean): Request<Uint8Array> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 21); write.optional(to, shape, (to, item) => write.list(to, item, writeDim)); write.flag(to, isTensorflow); }, (from) => read.bytes(from)]; }
export function mergeShapes(shape: ReadonlyArray<Dim> | null, other: ReadonlyArray<Dim> | null): Request<ReadonlyArray<Dim> | null> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 22); write.optional(to, shape, (to, item) => write.list(to, item, writeDim)); write.optional(to, other, (to, item) => write.list(to, item, writeDim)); }, (from) => read.optional(from, (from) => read.list(from, readDim))]; }
export function broadcastShapes(shape: ReadonlyArray<Dim> | null, other: ReadonlyArray<Dim> | null): Request<ReadonlyArray<Dim> | null> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 23); write.optional(to, shape, (to, item) => write.list(to, item, writeDim)); write.optional(to, other, (to, item) => write.list(to, item, writeDim)); }, (from) => read.optional(from, (from) => read.list(from, readDim))]; }
export function shapeText(shape: ReadonlyArray<Dim> | null): Request<string> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 24); write.optional(to, shape, (to, item) => write.list(to, item, writeDim)); }, (from) => read.text(from)]; }
export function decodeType(bytes: Uint8Array): Request<TensorType> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 25); write.bytes(to, bytes); }, (from) => readTensorType(from)]; }
export function encodeType(kind: TensorType): Request<Uint8Array> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 26); writeTensorType(to, kind); }, (from) => read.bytes(from)]; }
export function checkFeeds(given: ReadonlyArray<Feed>): Request<ReadonlyArray<Facts>> { return [(to) => { write.unsigned(to, 0); write.unsigned(to, 27); write.list(to, given, writeFeed); }, (from) => read.list(from, readFacts)]; }
export function overview(target: Target, slice: ReadonlyArray<SlicePart>, size: readonly [number, number]): Request<Cells> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 0); writeTarget(to, target); write.list(to, slice, writeSlicePart); write.pair(to, size, write.unsigned, write.unsigned); }, (from) => readCells(from)]; }
export function statsByAxis(target: Target, axis: number): Request<AxisStats> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 1); writeTarget(to, target); write.signed(to, axis); }, (from) => readAxisStats(from)]; }
export function gather(target: Target, axis: number, indices: ReadonlyArray<number>, out: HostFile | null): Request<HostFile> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 2); writeTarget(to, target); write.signed(to, axis); write.list(to, indices, write.signed); write.optional(to, out, write.file); }, (from) => read.file(from)]; }
export function gatherShape(shape: ReadonlyArray<number>, axis: number, count: number): Request<readonly [ReadonlyArray<number>, number]> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 3); write.list(to, shape, write.unsigned); write.signed(to, axis); write.unsigned(to, count); }, (from) => read.pair(from, (from) => read.list(from, read.unsigned), read.unsigned)]; }
export function checkOverview(shape: ReadonlyArray<number>, size: readonly [number, number]): Request<readonly [number, number]> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 4); write.list(to, shape, write.unsigned); write.pair(to, size, write.unsigned, write.unsigned); }, (from) => read.pair(from, read.unsigned, read.unsigned)]; }
export function open(file: File, name: string): Request<Opened> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 5); writeFile(to, file); write.text(to, name); }, (from) => readOpened(from)]; }
export function checkTensor(model: OpenModel, id: number, stored: boolean, asNumbers: boolean): Request<undefined> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 6); writeOpenModel(to, model); write.unsigned(to, id); write.flag(to, stored); write.flag(to, asNumbers); }, (from) => read.nothing(from)]; }
export function load(model: OpenModel, id: number, stored: boolean, isWhole: boolean): Request<Loaded> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 7); writeOpenModel(to, model); write.unsigned(to, id); write.flag(to, stored); write.flag(to, isWhole); }, (from) => readLoaded(from)]; }
export function storedTensor(model: OpenModel, id: number): Request<StoredTensor> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 8); writeOpenModel(to, model); write.unsigned(to, id); }, (from) => readStoredTensor(from)]; }
export function expectTensors(model: OpenModel, ids: ReadonlyArray<number>, stored: boolean): Request<undefined> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 9); writeOpenModel(to, model); write.list(to, ids, write.unsigned); write.flag(to, stored); }, (from) => read.nothing(from)]; }
export function sideFiles(model: OpenModel): Request<ReadonlyArray<SideFile>> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 10); writeOpenModel(to, model); }, (from) => read.list(from, readSideFile)]; }
export function normalizeLocation(location: string): Request<string | null> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 11); write.text(to, location); }, (from) => read.optional(from, read.text)]; }
export function nameStems(names: ReadonlyArray<string>): Request<ReadonlyArray<string>> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 12); write.list(to, names, write.text); }, (from) => read.list(from, read.text)]; }
export function validate(model: OpenModel, values: boolean): Request<ReadonlyArray<Diagnostic>> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 13); writeOpenModel(to, model); write.flag(to, values); }, (from) => read.list(from, readDiagnostic)]; }
export function compare(reference: OpenModel, candidate: OpenModel, options: Options): Request<Comparison> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 14); writeOpenModel(to, reference); writeOpenModel(to, candidate); writeOptions(to, options); }, (from) => readComparison(from)]; }
export function errorOverview(reference: OpenModel, candidate: OpenModel, pair: Pair, slice: ReadonlyArray<SlicePart>, size: readonly [number, number]): Request<Cells> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 15); writeOpenModel(to, reference); writeOpenModel(to, candidate); writePair(to, pair); write.list(to, slice, writeSlicePart); write.pair(to, size, write.unsigned, write.unsigned); }, (from) => readCells(from)]; }
export function errorByAxis(reference: OpenModel, candidate: OpenModel, pair: Pair, axis: number): Request<AxisErrors> { return [(to) => { write.unsigned(to, 1); write.unsigned(to, 16); writeOpenModel(to, reference); writeOpenModel(to, candidate); writePair(to, pair); write.signed(to, axis); }, (from) => readAxisErrors(from)]; }
