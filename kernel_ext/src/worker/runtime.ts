/** Loads Pyodide, borch.ts and the Python packages, side by side and all from this origin. */

import type { loadPyodide, PyodideAPI } from "pyodide";
import * as borch from "../../../borch_ts";
import { placement } from "../../../borch_ts/backend/placement";
import type { Status } from "../protocol";
import type { KernelDrive, Settings } from "./drive";

const here = (path: string): string => new URL(path, import.meta.url).href;
const requested = (new URL(import.meta.url).searchParams.get("backend") ??
  "auto") as borch.InitOptions["backend"];

/** Imported straight from these archives, which hold bytecode: nothing is installed at start. */
const ARCHIVES = ["ipython.zip", "borch.zip"];

/** A first visit has no service worker yet, and the browser's own cache may hold some files of an earlier build. */
async function download(url: string): Promise<Response> {
  const response = await fetch(url, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${url} could not be loaded: HTTP ${response.status}`);
  return response;
}

/** Plain file servers compress nothing, so the site holds the interpreter gzipped. */
async function downloadInterpreter(url: string): Promise<Response> {
  const { body } = await download(`${url}.gzip`);
  return new Response(body?.pipeThrough(new DecompressionStream("gzip")), {
    headers: { "Content-Type": "application/wasm" },
  });
}

/** Pyodide would ask for its files one after another. They are all asked for at once, and it is handed them. */
async function startPyodide(drive: KernelDrive): Promise<PyodideAPI> {
  const folder = here("pyodide/");
  const early = (name: string, get = download) => [folder + name, get(folder + name)] as const;
  const files = new Map([
    early("pyodide.asm.wasm", downloadInterpreter),
    early("python_stdlib.zip"),
    early("pyodide-lock.json"),
  ]);
  const [loader, emscripten] = [import(`${folder}pyodide.mjs`), import(`${folder}pyodide.asm.mjs`)];
  const createPyodideModule = async (settings: object) => {
    drive.prepare(settings as Settings);
    return (await emscripten).default(settings);
  };
  const plainFetch = globalThis.fetch;
  globalThis.fetch = (input, options) => files.get(String(input)) ?? plainFetch(input, options);
  try {
    const loading = loader.then((module: { loadPyodide: typeof loadPyodide }) =>
      module.loadPyodide({ indexURL: folder, packageBaseUrl: folder, createPyodideModule }),
    );
    // Pyodide only logs some failures to download, and then waits for ever.
    const [pyodide] = await Promise.all([loading, emscripten, ...files.values()]);
    return pyodide;
  } finally {
    globalThis.fetch = plainFetch;
  }
}

export async function loadRuntime(host: object, drive: KernelDrive): Promise<PyodideAPI> {
  const archives = Promise.all(ARCHIVES.map(async (name) => (await download(here(name))).bytes()));
  const [pyodide, contents] = await Promise.all([
    startPyodide(drive),
    archives,
    borch.init({ backend: requested }),
  ]);
  Object.assign(globalThis, { borch, borchSiteUrl: here("..") });
  const { _module } = pyodide as unknown as { _module: ConstructorParameters<typeof borch.Bridge>[0] };
  pyodide.registerJsModule("_borch_bridge", new borch.Bridge(_module));
  pyodide.registerJsModule("_borch_host", host);
  for (const [i, name] of ARCHIVES.entries())
    pyodide.FS.writeFile(`/lib/${name}`, contents[i], { canOwn: true });
  const paths = JSON.stringify(ARCHIVES.map((name) => `/lib/${name}`));
  await pyodide.runPythonAsync(`import sys; sys.path += ${paths}; import borch_kernel, pyodide_kernel`);
  return pyodide;
}

/** For an archive of Python that start-up does without. */
export async function fetchArchive(pyodide: PyodideAPI, name: string): Promise<void> {
  pyodide.FS.writeFile(`/lib/${name}`, await (await download(here(name))).bytes(), { canOwn: true });
}

let lastReport = { at: 0, waits: 0 };

export function currentStatus(isRunning: boolean): Status {
  const [{ bytes }, pooled] = [borch.memory(), borch.pooled()] as { bytes: number }[];
  const lacksAdapter = requested !== "cpu" && !borch.gpuIfAny();
  const report = { at: performance.now(), waits: borch.gpuIfAny()?.stream.counts.reads ?? 0 };
  const waitsASecond = (1000 * (report.waits - lastReport.waits)) / (report.at - lastReport.at);
  lastReport = report;
  return {
    backend: borch.backend(),
    mode: placement.mode,
    lacksAdapter,
    bytes,
    pooledBytes: pooled.bytes,
    running: isRunning ? { waitsASecond } : null,
  };
}

const AsyncFunction = (async () => {}).constructor as new (
  ...source: string[]
) => (...args: unknown[]) => Promise<unknown>;

/** Runs a `%%borchjs` cell: the body of an async function, with borch.ts's exports as its variables. */
export function runScript(source: string, print: (text: string) => void): Promise<unknown> {
  const show = (value: unknown): string =>
    value instanceof Object && !(value instanceof borch.Tensor) ? JSON.stringify(value) : String(value);
  const log = (...values: unknown[]): void => print(`${values.map(show).join(" ")}\n`);
  const variables = { ...borch, borch, console: { ...console, log } };
  return new AsyncFunction(...Object.keys(variables), `{\n${source}\n}`)(...Object.values(variables));
}
