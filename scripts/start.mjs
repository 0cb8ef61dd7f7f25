// `npm start`: installs what is missing, builds, and serves the viewer.
import path from "node:path";
import { serve } from "./serve.mjs";
import { ensurePackages, root, run } from "./tools.mjs";

const USUAL_PORT = 8080;

ensurePackages();
run("npm", ["run", "build"]);
const site = { "/": path.join(root, "site") };
const { url } = await (process.env.PORT
  ? serve(site, { port: Number(process.env.PORT) })
  : serve(site, { port: USUAL_PORT }).catch(() => serve(site)));
console.log(`The viewer is at ${url}`);
