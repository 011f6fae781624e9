// Pyodide and borch.ts in a worker, without JupyterLite: the quick test bed for the runtime and its Python surface.
import * as borch from "/borch.js";
import { loadPyodide } from "/pyodide/pyodide.mjs";

globalThis.borch = borch;
const AsyncFunction = (async () => {}).constructor;
let serve;

const commands = {
  async start(options) {
    const [pyodide, backend] = await Promise.all([
      loadPyodide({ indexURL: "/pyodide/" }),
      borch.init(options),
    ]);
    pyodide.registerJsModule("_borch_bridge", new borch.Bridge(pyodide._module));
    const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
    for (const archive of await (await fetch("/archives")).json()) {
      pyodide.unpackArchive(await (await fetch(archive)).arrayBuffer(), "zip", { extractDir });
    }
    globalThis.pyodide = pyodide;
    serve = pyodide.pyimport("portable").serve;
    return backend;
  },
  python: (request) => serve.callPromising(request),
  javascript: (body) => new AsyncFunction("borch", body)(borch),
};

self.onmessage = async ({ data: [command, argument], ports: [port] }) => {
  try {
    port.postMessage({ value: await commands[command](argument) });
  } catch (error) {
    port.postMessage({ error: String(error?.stack ?? error).slice(-4000) });
  }
};
