// Prints every op's declarations as JSON, by surface and name.
import { build } from "esbuild";

const { outputFiles } = await build({
  stdin: {
    contents: `import "./borch_ts/index"; export { registry } from "./borch_ts/dispatch/registry";`,
    resolveDir: ".",
  },
  inject: ["tests/unit/harness/globals.ts"],
  bundle: true,
  format: "esm",
  target: "es2023",
  write: false,
  logLevel: "warning",
});
const { registry } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

const describe = ({ schema, doc, operator }) => ({ ...schema, doc, operator: operator ?? null });
const byName = (ops) => Object.fromEntries([...ops].map(([name, all]) => [name, all.map(describe)]));
console.log(JSON.stringify(registry, (_, value) => (value instanceof Map ? byName(value) : value)));
