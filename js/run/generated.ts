// Made from the Rust types by `npm run generate`.
import * as read from "../engine/read.js";
import * as write from "../engine/write.js";
import type { HostFile } from "../engine/files.js";
type Reader = read.Reader;
type Writer = write.Writer;

export type Request<Result> = readonly [encode: (to: Writer) => void, decode: (from: Reader) => Result];

export interface ArrayPair { readonly reference: Numbers; readonly candidate: Numbers; readonly holdsMask: boolean; readonly hasLogits: boolean; }
export function readArrayPair(from: Reader): ArrayPair { return { reference: readNumbers(from), candidate: readNumbers(from), holdsMask: read.flag(from), hasLogits: read.flag(from), }; }
export function writeArrayPair(to: Writer, value: ArrayPair): void { writeNumbers(to, value.reference); writeNumbers(to, value.candidate); write.flag(to, value.holdsMask); write.flag(to, value.hasLogits);  }

export interface Blame { readonly losses: ReadonlyArray<Loss>; readonly culprit: number | null; }
export function readBlame(from: Reader): Blame { return { losses: read.list(from, readLoss), culprit: read.optional(from, read.unsigned), }; }
export function writeBlame(to: Writer, value: Blame): void { write.list(to, value.losses, writeLoss); write.optional(to, value.culprit, write.unsigned);  }

export interface CalibratedWeight { readonly ids: ReadonlyArray<number>; readonly digest: number; readonly scaleDtype: DType; readonly rounded: Rounded; readonly gain: number; }
export function readCalibratedWeight(from: Reader): CalibratedWeight { return { ids: read.list(from, read.unsigned), digest: read.unsigned(from), scaleDtype: readDType(from), rounded: readRounded(from), gain: read.float(from), }; }
export function writeCalibratedWeight(to: Writer, value: CalibratedWeight): void { write.list(to, value.ids, write.unsigned); write.unsigned(to, value.digest); writeDType(to, value.scaleDtype); writeRounded(to, value.rounded); write.float(to, value.gain);  }

export interface Catalog { readonly entries: HostFile; readonly starts: HostFile; readonly count: number; }
export function readCatalog(from: Reader): Catalog { return { entries: read.file(from), starts: read.file(from), count: read.unsigned(from), }; }
export function writeCatalog(to: Writer, value: Catalog): void { write.file(to, value.entries); write.file(to, value.starts); write.unsigned(to, value.count);  }

export interface Channels { readonly count: number; readonly run: number; }
export function readChannels(from: Reader): Channels { return { count: read.unsigned(from), run: read.unsigned(from), }; }
export function writeChannels(to: Writer, value: Channels): void { write.unsigned(to, value.count); write.unsigned(to, value.run);  }

const dTypeNames = ["float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2", "float6e2m3", "float6e3m2"] as const;
export type DType = (typeof dTypeNames)[number];
export function readDType(from: Reader): DType { return dTypeNames[read.unsigned(from)] as DType; }
export function writeDType(to: Writer, value: DType): void { write.unsigned(to, dTypeNames.indexOf(value)); }

export type Data = | { readonly kind: "range"; readonly value: FileRange; } | { readonly kind: "fields"; readonly value: Uint8Array; } ;
export function readData(from: Reader): Data { switch (read.unsigned(from)) { case 0: return { kind: "range", value: readFileRange(from), }; default: return { kind: "fields", value: read.bytes(from), }; } }
export function writeData(to: Writer, value: Data): void { switch (value.kind) { case "range": write.unsigned(to, 0); writeFileRange(to, value.value); break; case "fields": write.unsigned(to, 1); write.bytes(to, value.value); break; } }

export interface Dim { readonly size: number | null; readonly name: string | null; readonly denotation: string | null; }
export function readDim(from: Reader): Dim { return { size: read.optional(from, read.float), name: read.optional(from, read.text), denotation: read.optional(from, read.text), }; }
export function writeDim(to: Writer, value: Dim): void { write.optional(to, value.size, write.float); write.optional(to, value.name, write.text); write.optional(to, value.denotation, write.text);  }

export interface Distance { readonly sums: Sums; readonly candidate: ProductSum; readonly mixed: ProductSum; readonly largestError: number; readonly mismatches: number; }
export function readDistance(from: Reader): Distance { return { sums: readSums(from), candidate: readProductSum(from), mixed: readProductSum(from), largestError: read.float(from), mismatches: read.unsigned(from), }; }
export function writeDistance(to: Writer, value: Distance): void { writeSums(to, value.sums); writeProductSum(to, value.candidate); writeProductSum(to, value.mixed); write.float(to, value.largestError); write.unsigned(to, value.mismatches);  }

export interface Factor { readonly order: ReadonlyArray<number>; readonly importance: ReadonlyArray<number>; readonly feedback: HostFile | null; readonly gain: number; }
export function readFactor(from: Reader): Factor { return { order: read.list(from, read.unsigned), importance: read.list(from, read.float), feedback: read.optional(from, read.file), gain: read.float(from), }; }
export function writeFactor(to: Writer, value: Factor): void { write.list(to, value.order, write.unsigned); write.list(to, value.importance, write.float); write.optional(to, value.feedback, write.file); write.float(to, value.gain);  }

export interface Feed { readonly name: string; readonly value: Numbers; }
export function readFeed(from: Reader): Feed { return { name: read.text(from), value: readNumbers(from), }; }
export function writeFeed(to: Writer, value: Feed): void { write.text(to, value.name); writeNumbers(to, value.value);  }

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

export interface Flow { readonly nodes: ReadonlyArray<FlowNode>; readonly values: ReadonlyArray<FlowValue>; readonly outputs: ReadonlyArray<number>; readonly inputs: ReadonlyArray<Input>; readonly precision: Precision; }
export function readFlow(from: Reader): Flow { return { nodes: read.list(from, readFlowNode), values: read.list(from, readFlowValue), outputs: read.list(from, read.unsigned), inputs: read.list(from, readInput), precision: readPrecision(from), }; }
export function writeFlow(to: Writer, value: Flow): void { write.list(to, value.nodes, writeFlowNode); write.list(to, value.values, writeFlowValue); write.list(to, value.outputs, write.unsigned); write.list(to, value.inputs, writeInput); writePrecision(to, value.precision);  }

export interface FlowNode { readonly name: string; readonly opType: string; readonly inputs: ReadonlyArray<number | null>; readonly outputs: ReadonlyArray<number | null>; }
export function readFlowNode(from: Reader): FlowNode { return { name: read.text(from), opType: read.text(from), inputs: read.list(from, (from) => read.optional(from, read.unsigned)), outputs: read.list(from, (from) => read.optional(from, read.unsigned)), }; }
export function writeFlowNode(to: Writer, value: FlowNode): void { write.text(to, value.name); write.text(to, value.opType); write.list(to, value.inputs, (to, item) => write.optional(to, item, write.unsigned)); write.list(to, value.outputs, (to, item) => write.optional(to, item, write.unsigned));  }

export interface FlowValue { readonly name: string; readonly node: number | null; readonly obstacle: string | null; readonly precision: Precision; readonly holdsMask: boolean; readonly isRandom: boolean; readonly quantizedAs: ReadonlyArray<string> | null; }
export function readFlowValue(from: Reader): FlowValue { return { name: read.text(from), node: read.optional(from, read.unsigned), obstacle: read.optional(from, read.text), precision: readPrecision(from), holdsMask: read.flag(from), isRandom: read.flag(from), quantizedAs: read.optional(from, (from) => read.list(from, read.text)), }; }
export function writeFlowValue(to: Writer, value: FlowValue): void { write.text(to, value.name); write.optional(to, value.node, write.unsigned); write.optional(to, value.obstacle, write.text); writePrecision(to, value.precision); write.flag(to, value.holdsMask); write.flag(to, value.isRandom); write.optional(to, value.quantizedAs, (to, item) => write.list(to, item, write.text));  }

export interface GivenFeed { readonly name: string; readonly shape: ReadonlyArray<number>; }
export function readGivenFeed(from: Reader): GivenFeed { return { name: read.text(from), shape: read.list(from, read.unsigned), }; }
export function writeGivenFeed(to: Writer, value: GivenFeed): void { write.text(to, value.name); write.list(to, value.shape, write.unsigned);  }

export interface Header { readonly metadata: Metadata; readonly inputs: ReadonlyArray<Port>; readonly outputs: ReadonlyArray<Port>; readonly scopes: ReadonlyArray<Scope>; readonly nodes: ReadonlyArray<readonly [string, string]>; }
export function readHeader(from: Reader): Header { return { metadata: readMetadata(from), inputs: read.list(from, readPort), outputs: read.list(from, readPort), scopes: read.list(from, readScope), nodes: read.list(from, (from) => read.pair(from, read.text, read.text)), }; }
export function writeHeader(to: Writer, value: Header): void { writeMetadata(to, value.metadata); write.list(to, value.inputs, writePort); write.list(to, value.outputs, writePort); write.list(to, value.scopes, writeScope); write.list(to, value.nodes, (to, item) => write.pair(to, item, write.text, write.text));  }

export interface Input { readonly name: string; readonly type: TensorType | null; readonly tableRows: number | null; readonly isPositive: boolean; }
export function readInput(from: Reader): Input { return { name: read.text(from), type: read.optional(from, readTensorType), tableRows: read.optional(from, read.unsigned), isPositive: read.flag(from), }; }
export function writeInput(to: Writer, value: Input): void { write.text(to, value.name); write.optional(to, value.type, writeTensorType); write.optional(to, value.tableRows, write.unsigned); write.flag(to, value.isPositive);  }

export interface Layer { readonly ids: ReadonlyArray<number>; readonly data: Data; readonly dtype: DType; readonly matrix: Matrix; readonly hasZeroPoints: boolean; }
export function readLayer(from: Reader): Layer { return { ids: read.list(from, read.unsigned), data: readData(from), dtype: readDType(from), matrix: readMatrix(from), hasZeroPoints: read.flag(from), }; }
export function writeLayer(to: Writer, value: Layer): void { write.list(to, value.ids, write.unsigned); writeData(to, value.data); writeDType(to, value.dtype); writeMatrix(to, value.matrix); write.flag(to, value.hasZeroPoints);  }

export interface Layers { readonly inputs: ReadonlyArray<SharedInput>; readonly skipped: ReadonlyArray<Skipped>; }
export function readLayers(from: Reader): Layers { return { inputs: read.list(from, readSharedInput), skipped: read.list(from, readSkipped), }; }
export function writeLayers(to: Writer, value: Layers): void { write.list(to, value.inputs, writeSharedInput); write.list(to, value.skipped, writeSkipped);  }

export interface Listing { readonly value: number; readonly outcome: Outcome; }
export function readListing(from: Reader): Listing { return { value: read.unsigned(from), outcome: readOutcome(from), }; }
export function writeListing(to: Writer, value: Listing): void { write.unsigned(to, value.value); writeOutcome(to, value.outcome);  }

export interface Loss { readonly lossDb: number; readonly hasComparedInputs: boolean; }
export function readLoss(from: Reader): Loss { return { lossDb: read.float(from), hasComparedInputs: read.flag(from), }; }
export function writeLoss(to: Writer, value: Loss): void { write.float(to, value.lossDb); write.flag(to, value.hasComparedInputs);  }

export interface Matrix { readonly lines: number; readonly length: number; readonly isTransposed: boolean; readonly dtype: DType; readonly scaleDtype: DType; }
export function readMatrix(from: Reader): Matrix { return { lines: read.unsigned(from), length: read.unsigned(from), isTransposed: read.flag(from), dtype: readDType(from), scaleDtype: readDType(from), }; }
export function writeMatrix(to: Writer, value: Matrix): void { write.unsigned(to, value.lines); write.unsigned(to, value.length); write.flag(to, value.isTransposed); writeDType(to, value.dtype); writeDType(to, value.scaleDtype);  }

export interface Measured { readonly figures: Figures; readonly normRatio: number; readonly top1Agreement: number; readonly klDivergence: number; }
export function readMeasured(from: Reader): Measured { return { figures: readFigures(from), normRatio: read.float(from), top1Agreement: read.float(from), klDivergence: read.float(from), }; }
export function writeMeasured(to: Writer, value: Measured): void { writeFigures(to, value.figures); write.float(to, value.normRatio); write.float(to, value.top1Agreement); write.float(to, value.klDivergence);  }

export interface Metadata { readonly format: FileFormat; readonly irVersion: number; readonly producer: string; readonly producerVersion: string; readonly opsets: ReadonlyArray<Opset>; readonly properties: ReadonlyArray<Property>; readonly operators: ReadonlyArray<OperatorCount>; }
export function readMetadata(from: Reader): Metadata { return { format: readFileFormat(from), irVersion: read.signed(from), producer: read.text(from), producerVersion: read.text(from), opsets: read.list(from, readOpset), properties: read.list(from, readProperty), operators: read.list(from, readOperatorCount), }; }
export function writeMetadata(to: Writer, value: Metadata): void { writeFileFormat(to, value.format); write.signed(to, value.irVersion); write.text(to, value.producer); write.text(to, value.producerVersion); write.list(to, value.opsets, writeOpset); write.list(to, value.properties, writeProperty); write.list(to, value.operators, writeOperatorCount);  }

export interface Moments { readonly sums: HostFile; readonly channels: number; readonly rows: number; }
export function readMoments(from: Reader): Moments { return { sums: read.file(from), channels: read.unsigned(from), rows: read.unsigned(from), }; }
export function writeMoments(to: Writer, value: Moments): void { write.file(to, value.sums); write.unsigned(to, value.channels); write.unsigned(to, value.rows);  }

export interface NamedSize { readonly name: string; readonly size: number; }
export function readNamedSize(from: Reader): NamedSize { return { name: read.text(from), size: read.unsigned(from), }; }
export function writeNamedSize(to: Writer, value: NamedSize): void { write.text(to, value.name); write.unsigned(to, value.size);  }

export interface Numbers { readonly dtype: DType; readonly shape: ReadonlyArray<number>; readonly data: HostFile; }
export function readNumbers(from: Reader): Numbers { return { dtype: readDType(from), shape: read.list(from, read.unsigned), data: read.file(from), }; }
export function writeNumbers(to: Writer, value: Numbers): void { writeDType(to, value.dtype); write.list(to, value.shape, write.unsigned); write.file(to, value.data);  }

export interface Observed { readonly pair: ValuePair; readonly dtypes: ReadonlyArray<DType>; readonly measured: Measured | null; }
export function readObserved(from: Reader): Observed { return { pair: readValuePair(from), dtypes: read.list(from, readDType), measured: read.optional(from, readMeasured), }; }
export function writeObserved(to: Writer, value: Observed): void { writeValuePair(to, value.pair); write.list(to, value.dtypes, writeDType); write.optional(to, value.measured, writeMeasured);  }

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

export type Outcome = | { readonly kind: "tensor"; readonly dtype: DType; readonly shape: ReadonlyArray<number>; } | { readonly kind: "unavailable"; readonly reason: string; } ;
export function readOutcome(from: Reader): Outcome { switch (read.unsigned(from)) { case 0: return { kind: "tensor", dtype: readDType(from), shape: read.list(from, read.unsigned), }; default: return { kind: "unavailable", reason: read.text(from), }; } }
export function writeOutcome(to: Writer, value: Outcome): void { switch (value.kind) { case "tensor": write.unsigned(to, 0); writeDType(to, value.dtype); write.list(to, value.shape, write.unsigned); break; case "unavailable": write.unsigned(to, 1); write.text(to, value.reason); break; } }

export interface OutputPair { readonly reference: number; readonly candidate: number | null; }
export function readOutputPair(from: Reader): OutputPair { return { reference: read.unsigned(from), candidate: read.optional(from, read.unsigned), }; }
export function writeOutputPair(to: Writer, value: OutputPair): void { write.unsigned(to, value.reference); write.optional(to, value.candidate, write.unsigned);  }

export type Packing = | { readonly kind: "float16"; } | { readonly kind: "int8"; readonly channels: Channels; readonly scales: HostFile; } | { readonly kind: "int4"; readonly matrix: Matrix; readonly rounded: Rounded | null; } ;
export function readPacking(from: Reader): Packing { switch (read.unsigned(from)) { case 0: return { kind: "float16", }; case 1: return { kind: "int8", channels: readChannels(from), scales: read.file(from), }; default: return { kind: "int4", matrix: readMatrix(from), rounded: read.optional(from, readRounded), }; } }
export function writePacking(to: Writer, value: Packing): void { switch (value.kind) { case "float16": write.unsigned(to, 0); break; case "int8": write.unsigned(to, 1); writeChannels(to, value.channels); write.file(to, value.scales); break; case "int4": write.unsigned(to, 2); writeMatrix(to, value.matrix); write.optional(to, value.rounded, writeRounded); break; } }

export interface PairedFlows { readonly outputs: ReadonlyArray<OutputPair>; readonly activations: ReadonlyArray<ValuePair>; readonly precision: Precision; }
export function readPairedFlows(from: Reader): PairedFlows { return { outputs: read.list(from, readOutputPair), activations: read.list(from, readValuePair), precision: readPrecision(from), }; }
export function writePairedFlows(to: Writer, value: PairedFlows): void { write.list(to, value.outputs, writeOutputPair); write.list(to, value.activations, writeValuePair); writePrecision(to, value.precision);  }

export interface Port { readonly name: string; readonly type: TensorType | null; readonly hasInitializer: boolean; }
export function readPort(from: Reader): Port { return { name: read.text(from), type: read.optional(from, readTensorType), hasInitializer: read.flag(from), }; }
export function writePort(to: Writer, value: Port): void { write.text(to, value.name); write.optional(to, value.type, writeTensorType); write.flag(to, value.hasInitializer);  }

const precisionNames = ["int4", "int8", "float16", "float32"] as const;
export type Precision = (typeof precisionNames)[number];
export function readPrecision(from: Reader): Precision { return precisionNames[read.unsigned(from)] as Precision; }
export function writePrecision(to: Writer, value: Precision): void { write.unsigned(to, precisionNames.indexOf(value)); }

export interface Probe { readonly name: string; readonly shape: string; readonly empty: string; }
export function readProbe(from: Reader): Probe { return { name: read.text(from), shape: read.text(from), empty: read.text(from), }; }
export function writeProbe(to: Writer, value: Probe): void { write.text(to, value.name); write.text(to, value.shape); write.text(to, value.empty);  }

export interface Probed { readonly appended: Uint8Array; readonly probes: ReadonlyArray<Probe>; }
export function readProbed(from: Reader): Probed { return { appended: read.bytes(from), probes: read.list(from, readProbe), }; }
export function writeProbed(to: Writer, value: Probed): void { write.bytes(to, value.appended); write.list(to, value.probes, writeProbe);  }

export interface ProductSum { readonly value: number; readonly units: number; }
export function readProductSum(from: Reader): ProductSum { return { value: read.float(from), units: read.signed(from), }; }
export function writeProductSum(to: Writer, value: ProductSum): void { write.float(to, value.value); write.signed(to, value.units);  }

export interface Property { readonly key: string; readonly value: string; }
export function readProperty(from: Reader): Property { return { key: read.text(from), value: read.text(from), }; }
export function writeProperty(to: Writer, value: Property): void { write.text(to, value.key); write.text(to, value.value);  }

export interface Removed { readonly definition: number; readonly name: Uint8Array; readonly isTransposed: boolean; }
export function readRemoved(from: Reader): Removed { return { definition: read.unsigned(from), name: read.bytes(from), isTransposed: read.flag(from), }; }
export function writeRemoved(to: Writer, value: Removed): void { write.unsigned(to, value.definition); write.bytes(to, value.name); write.flag(to, value.isTransposed);  }

export interface Rounded { readonly codes: HostFile; readonly scales: HostFile; readonly zeroPoints: HostFile | null; }
export function readRounded(from: Reader): Rounded { return { codes: read.file(from), scales: read.file(from), zeroPoints: read.optional(from, read.file), }; }
export function writeRounded(to: Writer, value: Rounded): void { write.file(to, value.codes); write.file(to, value.scales); write.optional(to, value.zeroPoints, write.file);  }

export interface Scope { readonly parent: number; readonly label: string; }
export function readScope(from: Reader): Scope { return { parent: read.unsigned(from), label: read.text(from), }; }
export function writeScope(to: Writer, value: Scope): void { write.unsigned(to, value.parent); write.text(to, value.label);  }

export interface SharedInput { readonly names: ReadonlyArray<string>; readonly channels: number; readonly momentBytes: number; readonly limit: string | null; readonly layers: ReadonlyArray<Layer>; }
export function readSharedInput(from: Reader): SharedInput { return { names: read.list(from, read.text), channels: read.unsigned(from), momentBytes: read.unsigned(from), limit: read.optional(from, read.text), layers: read.list(from, readLayer), }; }
export function writeSharedInput(to: Writer, value: SharedInput): void { write.list(to, value.names, write.text); write.unsigned(to, value.channels); write.unsigned(to, value.momentBytes); write.optional(to, value.limit, write.text); write.list(to, value.layers, writeLayer);  }

export interface Skipped { readonly id: number; readonly reason: string; }
export function readSkipped(from: Reader): Skipped { return { id: read.unsigned(from), reason: read.text(from), }; }
export function writeSkipped(to: Writer, value: Skipped): void { write.unsigned(to, value.id); write.text(to, value.reason);  }

export interface Sums { readonly reference: ProductSum; readonly error: ProductSum; readonly count: number; }
export function readSums(from: Reader): Sums { return { reference: readProductSum(from), error: readProductSum(from), count: read.unsigned(from), }; }
export function writeSums(to: Writer, value: Sums): void { writeProductSum(to, value.reference); writeProductSum(to, value.error); write.unsigned(to, value.count);  }

export interface Tally { readonly distance: Distance; readonly rows: number; readonly agreeingRows: number; readonly divergence: number; }
export function readTally(from: Reader): Tally { return { distance: readDistance(from), rows: read.unsigned(from), agreeingRows: read.unsigned(from), divergence: read.float(from), }; }
export function writeTally(to: Writer, value: Tally): void { writeDistance(to, value.distance); write.unsigned(to, value.rows); write.unsigned(to, value.agreeingRows); write.float(to, value.divergence);  }

export interface TensorType { readonly dtype: DType; readonly shape: ReadonlyArray<Dim> | null; }
export function readTensorType(from: Reader): TensorType { return { dtype: readDType(from), shape: read.optional(from, (from) => read.list(from, readDim)), }; }
export function writeTensorType(to: Writer, value: TensorType): void { writeDType(to, value.dtype); write.optional(to, value.shape, (to, item) => write.list(to, item, writeDim));  }

export interface Trial { readonly ids: ReadonlyArray<number>; readonly input: string; readonly shape: ReadonlyArray<number>; readonly error: number; readonly removed: ReadonlyArray<Removed>; readonly data: Data; readonly dtype: DType; readonly packing: Packing; }
export function readTrial(from: Reader): Trial { return { ids: read.list(from, read.unsigned), input: read.text(from), shape: read.list(from, read.unsigned), error: read.float(from), removed: read.list(from, readRemoved), data: readData(from), dtype: readDType(from), packing: readPacking(from), }; }
export function writeTrial(to: Writer, value: Trial): void { write.list(to, value.ids, write.unsigned); write.text(to, value.input); write.list(to, value.shape, write.unsigned); write.float(to, value.error); write.list(to, value.removed, writeRemoved); writeData(to, value.data); writeDType(to, value.dtype); writePacking(to, value.packing);  }

export interface Trials { readonly trials: ReadonlyArray<Trial>; readonly sampleCount: number; }
export function readTrials(from: Reader): Trials { return { trials: read.list(from, readTrial), sampleCount: read.unsigned(from), }; }
export function writeTrials(to: Writer, value: Trials): void { write.list(to, value.trials, writeTrial); write.unsigned(to, value.sampleCount);  }

export interface ValuePair { readonly reference: number; readonly candidate: number; }
export function readValuePair(from: Reader): ValuePair { return { reference: read.unsigned(from), candidate: read.unsigned(from), }; }
export function writeValuePair(to: Writer, value: ValuePair): void { write.unsigned(to, value.reference); write.unsigned(to, value.candidate);  }

export function scanFlow(model: File): Request<Flow> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 0); writeFile(to, model); }, (from) => readFlow(from)]; }
export function makeFeeds(inputs: ReadonlyArray<Input>, given: ReadonlyArray<GivenFeed>, sizes: ReadonlyArray<NamedSize>, seed: number | null): Request<ReadonlyArray<Feed>> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 1); write.list(to, inputs, writeInput); write.list(to, given, writeGivenFeed); write.list(to, sizes, writeNamedSize); write.optional(to, seed, write.unsigned); }, (from) => read.list(from, readFeed)]; }
export function probeValues(values: ReadonlyArray<FlowValue>): Request<Probed> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 2); write.list(to, values, writeFlowValue); }, (from) => readProbed(from)]; }
export function exposeValues(values: ReadonlyArray<FlowValue>): Request<Uint8Array> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 3); write.list(to, values, writeFlowValue); }, (from) => read.bytes(from)]; }
export function listRun(flow: Flow, listings: ReadonlyArray<Listing>): Request<Opened> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 4); writeFlow(to, flow); write.list(to, listings, writeListing); }, (from) => readOpened(from)]; }
export function pairFlows(reference: Flow, candidate: Flow): Request<PairedFlows> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 5); writeFlow(to, reference); writeFlow(to, candidate); }, (from) => readPairedFlows(from)]; }
export function hasNonFinite(numbers: Numbers, holdsMask: boolean): Request<boolean> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 6); writeNumbers(to, numbers); write.flag(to, holdsMask); }, (from) => read.flag(from)]; }
export function addToTally(tally: Tally | null, pair: ArrayPair): Request<Tally> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 7); write.optional(to, tally, writeTally); writeArrayPair(to, pair); }, (from) => readTally(from)]; }
export function finishTally(tally: Tally): Request<Measured> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 8); writeTally(to, tally); }, (from) => readMeasured(from)]; }
export function blame(reference: Flow, candidate: Flow, observed: ReadonlyArray<Observed>): Request<Blame> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 9); writeFlow(to, reference); writeFlow(to, candidate); write.list(to, observed, writeObserved); }, (from) => readBlame(from)]; }
export function findLayers(model: OpenModel): Request<Layers> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 10); writeOpenModel(to, model); }, (from) => readLayers(from)]; }
export function unpadded(values: Numbers, feeds: ReadonlyArray<Feed>): Request<Numbers> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 11); writeNumbers(to, values); write.list(to, feeds, writeFeed); }, (from) => readNumbers(from)]; }
export function addMoments(moments: Moments, values: Numbers): Request<number> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 12); writeMoments(to, moments); writeNumbers(to, values); }, (from) => read.unsigned(from)]; }
export function factorizeMoments(moments: Moments): Request<Factor | null> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 13); writeMoments(to, moments); }, (from) => read.optional(from, readFactor)]; }
export function roundLayer(model: File, layer: Layer, factor: Factor): Request<CalibratedWeight> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 14); writeFile(to, model); writeLayer(to, layer); writeFactor(to, factor); }, (from) => readCalibratedWeight(from)]; }
export function planTrials(model: OpenModel, weights: ReadonlyArray<CalibratedWeight>): Request<Trials> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 15); writeOpenModel(to, model); write.list(to, weights, writeCalibratedWeight); }, (from) => readTrials(from)]; }
export function modelForTrials(model: OpenModel, batch: ReadonlyArray<Trial>): Request<HostFile> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 16); writeOpenModel(to, model); write.list(to, batch, writeTrial); }, (from) => read.file(from)]; }
export function roundedValues(model: File, trial: Trial): Request<HostFile> { return [(to) => { write.unsigned(to, 3); write.unsigned(to, 17); writeFile(to, model); writeTrial(to, trial); }, (from) => read.file(from)]; }
