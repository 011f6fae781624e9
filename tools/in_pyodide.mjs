// Runs a Python script in Pyodide, with the checkout at /repo. usage: node tools/in_pyodide.mjs SCRIPT [ARG...]
import { readFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const [script, ...args] = process.argv.slice(2);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/repo", process.cwd());
pyodide.pyimport("sys").argv = pyodide.toPy([script, ...args]);
await pyodide.runPythonAsync(readFileSync(script, "utf8")).catch((error) => {
  console.error(error.message.slice(-4000));
  process.exit(1);
});
process.exit(0);
