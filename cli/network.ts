// How the command reaches a URL: the Hugging Face Hub's conventions, headers, proxies and rate limits.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { OpenOptions } from "onnx-tensors";
import { Refusal } from "./failure";
import { warn } from "./terminal";

const { env } = process;
const HUB_ORIGINS = ["https://huggingface.co", "https://hf.co"];
const PROXY_VARIABLES = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];

/** Where the Hub is, without a slash at the end. */
function endpoint(): string {
  const given = env.HF_ENDPOINT?.trim() || "https://huggingface.co";
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new Refusal("HF_ENDPOINT must be an http(s) URL without a password.");
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** An address on the Hub leads to its endpoint. Any other stays as it is. */
export const atEndpoint = (url: URL): URL =>
  HUB_ORIGINS.includes(url.origin) ? new URL(endpoint() + url.pathname + url.search) : url;

/** As the Hub's own clients find it. */
function hubToken(): string | undefined {
  if (/^(1|on|yes|true)$/i.test(env.HF_HUB_DISABLE_IMPLICIT_TOKEN ?? "")) return undefined;
  const home = env.HF_HOME || path.join(env.XDG_CACHE_HOME || "~/.cache", "huggingface");
  const file = (env.HF_TOKEN_PATH || path.join(home, "token")).replace(/^~(?=[\\/])/, os.homedir());
  return env.HF_TOKEN?.trim() || (fs.existsSync(file) ? fs.readFileSync(file, "utf8").trim() : undefined);
}

function headersFor(url: URL, flags: readonly string[]): [name: string, value: string][] {
  const headers = flags.map((flag): [string, string] => {
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):([\t\x20-\x7e\xa0-\xff]*)$/.exec(flag) ?? [];
    if (!name) throw new Refusal('--header must have the form "Name: value".');
    return [name.toLowerCase(), value.trim()];
  });
  const isHub = url.href.startsWith(`${endpoint()}/`);
  const token = isHub && !headers.some(([name]) => name === "authorization") && hubToken();
  return token ? [...headers, ["authorization", `Bearer ${token}`]] : headers;
}

/** Several requests meet one limit, which is told of once. */
function rateLimitNotice(url: URL): (waitMs: number) => void {
  let quietUntil = 0;
  return (waitMs) => {
    if (Date.now() < quietUntil) return;
    quietUntil = Date.now() + waitMs;
    warn(`${url.host} limits requests (HTTP 429). Waiting ${Math.ceil(waitMs / 1000)} s.`, "yellow");
  };
}

export async function networkOptions(url: URL, headerFlags: readonly string[]): Promise<OpenOptions> {
  return {
    headers: headersFor(url, headerFlags),
    fetch: PROXY_VARIABLES.some((name) => env[name]) ? (await import("./proxy")).fetchByProxy : undefined,
    onRateLimit: rateLimitNotice(url),
  };
}
