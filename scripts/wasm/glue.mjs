// wasm-bindgen's glue keeps one instance for good. Wrapped in a function, it makes a new one at each call.

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {string} the pattern's first group
 */
function extract(text, pattern) {
  const found = pattern.exec(text)?.[1];
  if (found === undefined) throw new Error(`wasm-bindgen's glue no longer matches ${pattern}. Adapt glue.mjs.`);
  return found;
}

/**
 * Keeps the bindings and drops the loaders. Bundlers would take the asynchronous one for a request to
 * serve, and the synchronous one takes a module of another realm, as in Next.js's Edge runtime, for bytes.
 * @param {string} glue in the `no-modules` form
 */
export function asFactory(glue) {
  const bindings = extract(
    glue,
    /^let wasm_bindgen = \(function\(exports\) \{\n {4}let script_src;.*?\n\n(.*)\n {4}async function __wbg_load\(/s,
  );
  extract(bindings, /(function __wbg_get_imports\(\))/);
  extract(bindings, /(function __wbg_finalize_init\(instance, module\))/);
  return `export function instantiate(module) {
    const exports = {};
${bindings}
    const instance = new WebAssembly.Instance(module, __wbg_get_imports());
    return { core: exports, memory: __wbg_finalize_init(instance, module).memory };
}\n`;
}

/** @param {string} declarations of the same glue */
export function factoryTypes(declarations) {
  return `${extract(declarations, /^(declare namespace wasm_bindgen \{.*?^\})/ms)}
export type Core = typeof wasm_bindgen;
export function instantiate(module: WebAssembly.Module): { core: Core; memory: WebAssembly.Memory };\n`;
}
