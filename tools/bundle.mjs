// Bundles the TypeScript with esbuild. usage: node tools/bundle.mjs runtime
import { build } from "esbuild";

const common = { bundle: true, format: "esm", target: "es2023", logLevel: "warning" };
const targets = {
  runtime: { entryPoints: ["borch_ts/index.ts"], outfile: "build/borch.js" },
};

await Promise.all(process.argv.slice(2).map((name) => build({ ...common, ...targets[name] })));
