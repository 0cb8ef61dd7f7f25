// Everything that the page can ask of the worker. Each takes one argument and a task's options.
import { compare, comparisonCsv } from "./comparison";
import { describe } from "./describe";
import { modelNpz, tensorCsv, tensorNpy } from "./exports";
import { locate, probe } from "./locate";
import { addSideFiles, close, missingSideFiles, open } from "./models";
import { check } from "./problems";
import { sparseEntries } from "./sparse";
import { arrange, tableCsv } from "./table";
import { overview, statistics, texts } from "./values";

export const methods = {
  open,
  close,
  addSideFiles,
  missingSideFiles,
  arrange,
  describe,
  check,
  compare,
  statistics,
  overview,
  texts,
  sparseEntries,
  locate,
  probe,
  tensorNpy,
  tensorCsv,
  tableCsv,
  comparisonCsv,
  modelNpz,
};

export type Methods = typeof methods;
