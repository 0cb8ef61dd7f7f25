// Everything that the page can ask of the worker. Each takes one argument and a task's options.
import { codeParameters } from "./codes";
import { compare, comparisonCsv } from "./comparison";
import { quantizationParameters, tensorInfo } from "./describe";
import { tensorCsv, tensorNpy } from "./exports";
import { findNext, locate, probe } from "./locate";
import { close } from "./models";
import { moduleTree } from "./modules";
import { modelNpz } from "./npz";
import { open } from "./open";
import { check, problemsCsv } from "./problems";
import { profile } from "./profiles";
import { run } from "./run";
import { measureShrinking, planShrinking, shrunkFiles } from "./shrink";
import { acceptSideFiles, addSideFiles, sideFileProblems } from "./side-files";
import { sparseEntries } from "./sparse";
import { arrange, matches, tableCsv } from "./table";
import { overview, statistics, texts } from "./values";

export const methods = {
  open,
  close,
  addSideFiles,
  acceptSideFiles,
  sideFileProblems,
  moduleTree,
  arrange,
  matches,
  tensorInfo,
  quantizationParameters,
  codeParameters,
  check,
  compare,
  statistics,
  overview,
  profile,
  texts,
  sparseEntries,
  locate,
  findNext,
  probe,
  tensorNpy,
  tensorCsv,
  tableCsv,
  problemsCsv,
  comparisonCsv,
  modelNpz,
  planShrinking,
  measureShrinking,
  shrunkFiles,
  run,
};

export type Methods = typeof methods;
