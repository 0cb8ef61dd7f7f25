// The worker's entry: runs the page's calls, reports their progress and cancels them.
import { openModel, type Progress, type TaskOptions } from "onnx-tensors";
import { toFailure, type Reply, type Request } from "../protocol";
import * as methods from "./methods";

const PROGRESS_INTERVAL_MS = 80;

const running = new Map<number, AbortController>();
const reply = (message: Reply) => postMessage(message);

function progressReporter(call: number) {
  let reportedAt = performance.now();
  return ({ done, total }: Progress) => {
    if (performance.now() - reportedAt < PROGRESS_INTERVAL_MS) return;
    reportedAt = performance.now();
    reply({ call, progress: { done, total } });
  };
}

onmessage = async ({ data: request }: MessageEvent<Request>) => {
  if ("cancel" in request) return running.get(request.cancel)?.abort();
  const { call, argument } = request;
  const method = methods[request.method as keyof typeof methods] as (argument: unknown, task: TaskOptions) => unknown;
  const controller = new AbortController();
  running.set(call, controller);
  try {
    reply({ call, result: await method(argument, { signal: controller.signal, onProgress: progressReporter(call) }) });
  } catch (error) {
    reply({ call, failure: toFailure(error) });
  } finally {
    running.delete(call);
  }
};

// Compiles the WebAssembly while the user is still choosing a model. Opening one reports any real failure.
openModel(new Uint8Array(0)).catch(() => undefined);
