// Bundles and runs the runtime's unit tests. usage: node tools/unit.mjs [name...], as in tests/unit/name.test.ts
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { build } from "esbuild";

const SUFFIX = ".test.ts";
const all = readdirSync("tests/unit")
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));
const names = process.argv.length > 2 ? process.argv.slice(2) : all;

await build({
  entryPoints: names.map((name) => `tests/unit/${name}${SUFFIX}`),
  inject: ["tests/unit/harness/globals.ts"],
  outdir: "build/unit",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "es2023",
  sourcemap: true,
  logLevel: "warning",
});
const files = names.map((name) => `build/unit/${name}.test.js`);
const flags = ["--enable-source-maps", "--test", "--test-reporter=spec"];
process.exit(spawnSync(process.execPath, [...flags, ...files], { stdio: "inherit" }).status ?? 1);
