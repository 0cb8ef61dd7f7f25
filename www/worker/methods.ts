// Everything that the page can ask of the worker. Each takes one argument and a task's options.
export { codeParameters } from "./codes";
export { compare, comparisonCsv } from "./comparison";
export { quantizationParameters, tensorInfo } from "./describe";
export { tensorCsv, tensorNpy } from "./exports";
export { findNext, locate, probe } from "./locate";
export { close } from "./models";
export { moduleTree } from "./modules";
export { modelNpz } from "./npz";
export { open } from "./open";
export { check, problemsCsv } from "./problems";
export { profile } from "./profiles";
export { run } from "./run";
export { measureShrinking, planShrinking, shrunkFiles } from "./shrink";
export { acceptSideFiles, addSideFiles, sideFileProblems } from "./side-files";
export { sparseEntries } from "./sparse";
export { arrange, matches, tableCsv } from "./table";
export { overview, statistics, texts } from "./values";
