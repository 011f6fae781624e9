/** What the page and the kernel's worker say to each other, besides Jupyter's own messages. */

import type { IPyodideWorkerKernel } from "@jupyterlite/pyodide-kernel";
import type { Wording } from "./say";

/** Which store to open, and where the site has its own files. */
export interface DriveAddress {
  storeName: string;
  shippedUrl: string;
}

export interface Status {
  /** As `torch.backend()` gives it. */
  backend: string;
  /** As `torch.set_backend` takes it, but "cpu" where `auto` has no GPU to use. */
  mode: "auto" | "webgpu" | "cpu";
  /** Set when the CPU computes because the browser offered no adapter. */
  lacksAdapter: boolean;
  bytes: number;
  pooledBytes: number;
  /** Set when Python is in the middle of running, with how often it has waited for the GPU since the last status. */
  running: { waitsASecond: number } | null;
}

export interface RemoteKernel extends IPyodideWorkerKernel {
  /** With no `drive`, files are kept in memory. `mostLines` bounds what one cell may print. With no `wording`, the kernel speaks English. */
  connect(drive: DriveAddress | undefined, mostLines: number, wording?: Wording): Promise<void>;
  interrupt(): Promise<void>;
  /** Does what Python does as it exits. It can run no cell afterwards. */
  finalize(): Promise<void>;
}

/** Posted outside of Comlink, so that they leave the worker even while Python is busy. */
export interface WorkerEvent {
  kernelMessage?: { type: string; bundle?: Record<string, unknown> };
  status?: Status;
  /** Why Python can run no more. */
  died?: string;
  /** The name of a lock that the worker holds for as long as it lives. */
  lifeline?: string;
  /** `exit()` was called, so the kernel is to end with the request that it is serving. */
  exiting?: true;
  /** Python no longer waits for the input that it asked for. */
  inputWithdrawn?: true;
}

/** Left on `window` by `boot.ts`, which runs before JupyterLite does. */
export interface Boot {
  siteUrl: string;
  /** The worker that began loading with the page, or else a new one. */
  takeWorker(): Worker;
  /** For the application to call when it is up, so that a first visit can begin to save the site. */
  onLoaded(): void;
  /** Set once the application can tell the user of a redeploy itself. */
  onStale?(): void;
  /** Lets a build that is waiting take over, after which the page has to reload. */
  switchBuild(): Promise<Switch>;
}

export type Switch = "done" | "other tabs";

/** A page asks the next build's worker to take over, so no release may drop a way of asking that. */
export type OfflineRequest =
  | { type: "save"; allData: boolean }
  | { type: "abort" }
  | { type: "take over" }
  /** As "take over", from the first release's pages, which leave the counting of tabs to the worker. */
  | { type: "activate" };

export interface OfflineProgress {
  /** In bytes, of what was asked for. */
  saved: number;
  total: number;
  /** Whether all but data is saved. */
  hasApplication: boolean;
  /** The site's data sets, weights and copies that are not saved. */
  unsaved: { name: string; bytes: number }[];
  /** What the lessons need and the site does not have. */
  absent: string[];
  error?: string;
  /** Whether the error is that the browser has no more room. */
  isFull?: boolean;
}

export const isNoInternet = (): boolean => document.getElementById("borch-no-internet") !== null;

/**
 * A worker that is loaded from the site would be free of the page's Content-Security-Policy, and one that is made
 * from a blob is bound by it. So that is how a `--no-internet` kernel starts, and it can start no workers itself.
 */
export function workerUrl(siteUrl: string, backend: string | null): string {
  const { href } = new URL(`borch/worker.js?backend=${encodeURIComponent(backend ?? "auto")}`, siteUrl);
  if (!isNoInternet()) return href;
  const source = `import ${JSON.stringify(href)}; globalThis.borchNoInternet = true; delete globalThis.Worker;`;
  return URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
}

/** Browsers end a worker's event after five minutes at the latest, and tell no one. */
const LONGEST_EVENT = 300_000;

/** Has `worker` save some more of the site. Null if it never answers. */
export function askToSave(worker: ServiceWorker, allData: boolean): Promise<OfflineProgress | null> {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ type: "save", allData } satisfies OfflineRequest, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
    setTimeout(resolve, LONGEST_EVENT, null);
  });
}

declare global {
  var borchBoot: Boot;
}
