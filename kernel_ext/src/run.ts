/** The page behind `borch-notebook run` and `check`: the kernel's worker, driven without the notebook interface. */

import { wrap } from "comlink";
import { deathOf } from "./page/death";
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
  let hasExited = false;
  worker.addEventListener("message", ({ data }: MessageEvent<WorkerEvent>) => {
    hasExited ||= data.exiting === true;
    // Nobody is there to answer, and Python then raises EOFError as it does with no terminal.
    if (data.kernelMessage?.type === "input_request") void kernel.inputReply({ status: "abort" }, null);
    else if (data.kernelMessage || data.status) report(data);
  });
  const broken = deathOf(worker).then((cause) => Promise.reject(new Error(cause)));
  await Promise.race([kernel.connect(await driveWith(beside), Infinity), broken]);
  await Promise.race([kernel.initialize({ location: folder } as never), broken]);
  return async (code) => {
    if (hasExited) throw new Error("an earlier cell called exit()");
    return Promise.race([broken, kernel.execute({ code }, { header: {} })]);
  };
}
