// Imports run one way, type imports too. `scripts/check-rust-layers.mjs` does the same for Rust.

/** Each of these may import from those before it. */
const LIBRARY = ["base", "io", "engine", "tensor", "shape", "model", "write", "run"];

/** @type {import("dependency-cruiser").IConfiguration} */
export default {
  forbidden: [
    { name: "no-circles", from: {}, to: { circular: true } },
    { name: "unresolved", from: {}, to: { path: "^\\.", couldNotResolve: true } },
    ...LIBRARY.map((layer, index) => ({
      name: "library-layers",
      from: { path: `^js/${layer}/` },
      to: { path: "^(js|report|cli|www)/", pathNot: `^js/(${LIBRARY.slice(0, index + 1).join("|")})/` },
    })),
    { name: "unknown-layer", from: { path: `^js/(?!(${LIBRARY.join("|")})/).+/` }, to: {} },
    { name: "library-first", from: { path: "^js/" }, to: { path: "^(report|cli|www)/" } },
    { name: "public-api-only", from: { path: "^(report|cli|www)/" }, to: { path: "^(js|build)/" } },
    { name: "programs-last", from: { path: "^(report|cli|www)/" }, to: { path: "^(cli|www)/", pathNot: "^$1/" } },
  ].map((rule) => ({ ...rule, severity: "error" })),
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules|^(build|dist)/" },
  },
};
