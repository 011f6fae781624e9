/** The page behind `borch-notebook run` and `check`: the kernel's worker, driven without the notebook interface. */

import { proxy, wrap } from "comlink";
import { type FileEntry, type Files, type RemoteKernel, type WorkerEvent, workerUrl } from "./protocol";

/** The files beside the notebook can be read. What the code writes stays in this page. */
function filesOver(entries: FileEntry[]): Files {
  const files = new Map(entries.map((entry) => [entry.path, entry]));
  const under = (folder: string): FileEntry[] =>
    [...files.values()].filter(({ path }) => path === folder || path.startsWith(`${folder}/`));
  return {
    list: async () => [...files.values()],
    async write(path, source) {
      files.set(path, { path, source, size: source?.size ?? 0, modified: Date.now() });
    },
    async remove(path) {
      for (const entry of under(path)) files.delete(entry.path);
    },
    async move(from, to) {
      for (const entry of under(from)) {
        const path = to + entry.path.slice(from.length);
        files.delete(entry.path);
        files.set(path, { ...entry, path });
      }
    },
  };
}

/** `report` receives each of the kernel's messages, and `folder` is where it works. The result runs one cell. */
export async function start(
  backend: string,
  entries: FileEntry[],
  report: (event: WorkerEvent) => void,
  folder: string,
): Promise<(code: string) => Promise<unknown>> {
  const worker = new Worker(workerUrl(new URL("..", import.meta.url).href, backend), { type: "module" });
  const kernel = wrap<RemoteKernel>(worker);
  worker.addEventListener("message", ({ data }: MessageEvent<WorkerEvent>) => {
    // Nobody is there to answer, and Python then raises EOFError as it does with no terminal.
    if (data.kernelMessage?.type === "input_request") void kernel.inputReply({ status: "abort" }, null);
    else if (data.kernelMessage || data.status) report(data);
  });
  const broken = new Promise<never>((_, reject) => {
    worker.onerror = ({ message }) => reject(new Error(message ?? "the kernel's worker did not load"));
  });
  await Promise.race([kernel.connect(proxy(filesOver(entries)), Infinity), broken]);
  await Promise.race([kernel.initialize({ location: folder } as never), broken]);
  return (code) => Promise.race([kernel.execute({ code }, { header: {} }), broken]);
}
