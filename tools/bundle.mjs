// Bundles the TypeScript with esbuild. usage: node tools/bundle.mjs runtime|kernel|extension...
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const assets = "kernel_ext/borch_notebook/assets";
const common = { bundle: true, format: "esm", target: "es2023", logLevel: "warning", metafile: true };
const shipped = { minify: true, legalComments: "eof" };
const licence = (name) => ({ js: `/*! ${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}*/` });
// The runtime imports this from beside itself, when a tokenizer is first used.
const tokenizers = {
  ...shipped,
  entryPoints: { tokenizers: "borch_ts/tokenizers/index.ts" },
  banner: licence("@huggingface/tokenizers"),
};

const targets = {
  runtime: [
    { entryPoints: ["borch_ts/index.ts"], outfile: "build/borch.js" },
    { ...tokenizers, outdir: "build" },
  ],
  kernel: [
    {
      ...shipped,
      entryPoints: { worker: "kernel_ext/src/worker/index.ts", run: "kernel_ext/src/run.ts" },
      outdir: `${assets}/borch`,
      // The stock worker mounts its own drive from here; ours never does.
      external: ["@jupyterlite/services/lib/contents/drivefs"],
    },
    // The worker imports this at the first shell line.
    {
      ...shipped,
      entryPoints: { "bash-parser": "unbash" },
      outdir: `${assets}/borch`,
      banner: licence("unbash"),
    },
    { ...tokenizers, outdir: `${assets}/borch` },
    {
      ...shipped,
      entryPoints: ["kernel_ext/src/boot.ts", "kernel_ext/src/service-worker.ts"],
      outdir: assets,
      format: "iife",
    },
  ],
  extension: [
    {
      entryPoints: ["kernel_ext/src/page/index.ts"],
      outdir: "build/extension",
      // The application provides these.
      external: ["@jupyterlab/*", "@lumino/*", "@jupyterlite/services"],
      // So that the zip library is a file of its own, which loads at the first backup.
      splitting: true,
      // The stock kernel names its own workers and wheels, which the site does not carry.
      define: { "import.meta.url": "location.href" },
      loader: { ".whl": "empty" },
    },
  ],
};

/** The folders of the packages whose code is in the outputs. */
function packagesIn(results) {
  const folders = results
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.keys(inputs).filter((path) => inputs[path].bytesInOutput))
    .flatMap((path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  return [...new Set(folders)].sort();
}

mkdirSync("build/bundled", { recursive: true });
for (const name of process.argv.slice(2)) {
  const results = await Promise.all(targets[name].map((target) => build({ ...common, ...target })));
  // For the third-party notices.
  writeFileSync(`build/bundled/${name}.json`, JSON.stringify(packagesIn(results)));
}
