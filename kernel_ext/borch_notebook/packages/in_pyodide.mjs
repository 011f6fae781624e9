// Runs a Python script in Pyodide, in the current folder. usage: node in_pyodide.mjs PYODIDE SCRIPT [ARG...]
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [runtime, script, ...args] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${runtime}/pyodide.mjs`));
const pyodide = await loadPyodide({ indexURL: `${runtime}/` });
pyodide.mountNodeFS("/host", process.cwd());
pyodide.FS.chdir("/host");
pyodide.pyimport("sys").argv = pyodide.toPy([script, ...args]);
await pyodide.runPythonAsync(readFileSync(script, "utf8")).catch((error) => {
  console.error(error.message.slice(-4000));
  process.exit(1);
});
process.exit(0);
