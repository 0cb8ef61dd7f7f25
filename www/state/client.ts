// Calls the worker's methods as promises.
import type { TaskOptions } from "onnx-tensors";
import type { Failure, Reply, Request } from "../protocol";
import type * as methods from "../worker/methods";

export type Methods = typeof methods;
export type Result<Name extends keyof Methods> = Awaited<ReturnType<Methods[Name]>>;

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
const send = (request: Request) => worker.postMessage(request);
const listeners = new Map<number, (reply: Reply) => void>();
let lastCall = 0;
let crash: Failure | undefined;

worker.onmessage = ({ data: reply }: MessageEvent<Reply>) => listeners.get(reply.call)?.(reply);
worker.onerror = (event) => {
  crash = { code: "UNEXPECTED", message: `The page's worker stopped: ${event.message || "it could not be loaded."}` };
  for (const [call, listener] of listeners) listener({ call, failure: crash });
};

/** Rejects with a `Failure`, or at once with the signal's reason when that aborts. */
export function ask<Name extends keyof Methods>(
  method: Name,
  argument: Parameters<Methods[Name]>[0],
  { signal, onProgress }: TaskOptions = {},
): Promise<Result<Name>> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    if (crash) return reject(crash);
    const call = ++lastCall;
    const cancel = () => {
      listeners.delete(call);
      send({ cancel: call });
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", cancel);
    listeners.set(call, (reply) => {
      if ("progress" in reply) return onProgress?.(reply.progress);
      listeners.delete(call);
      signal?.removeEventListener("abort", cancel);
      if ("failure" in reply) reject(reply.failure);
      else resolve(reply.result as Result<Name>);
    });
    send({ call, method, argument });
  });
}
