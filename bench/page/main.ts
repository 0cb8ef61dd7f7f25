// Runs the suite that the address names, and posts its rows to the server.
import { cliffs, decoding } from "./decoding.js";
import { jobs } from "./jobs.js";
import { small } from "./small.js";
import { tensors } from "./tensors.js";
import type { Row } from "./timing.js";

const SUITES: Record<string, (only: RegExp, rounds: number) => Promise<Row[]>> = {
  decoding,
  cliffs,
  tensors,
  jobs,
  small,
};

const query = new URLSearchParams(location.search);
const outcome = await SUITES[query.get("suite") ?? ""]?.(
  new RegExp(query.get("only") ?? ""),
  Number(query.get("rounds")),
).then(
  (rows) => ({ rows }),
  (error: unknown) => ({ error: `${String(error)}\n${(error as Error).stack}` }),
);
await fetch("/result", { method: "POST", body: JSON.stringify(outcome) });
