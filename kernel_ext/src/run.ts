/** The page behind `borch-notebook run` and `check`: the kernel's worker, driven without the notebook interface. */

import { wrap } from "comlink";
import { type DriveAddress, type RemoteKernel, type WorkerEvent, workerUrl } from "./protocol";
import { Shipped, type ShippedFile } from "./store/shipped";
import { Store } from "./store/store";

/** The files beside the notebook, and where they are served. */
interface Beside {
  url: string;
  files: [path: string, file: ShippedFile][];
}

/** What the code writes stays in this page's storage, which goes with the page. */
async function driveWith({ url, files }: Beside): Promise<DriveAddress> {
  const store = await Store.open("run");
  await new Shipped(store, new Map(files)).deliver();
  store.close();
  return { storeName: store.name, shippedUrl: url };
}

/** `report` receives each of the kernel's messages, and `folder` is where it works. The result runs one cell. */
export async function start(
  backend: string,
  beside: Beside,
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
  await Promise.race([kernel.connect(await driveWith(beside), Infinity), broken]);
  await Promise.race([kernel.initialize({ location: folder } as never), broken]);
  return (code) => Promise.race([kernel.execute({ code }, { header: {} }), broken]);
}
