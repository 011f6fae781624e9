/** What the page and the kernel's worker say to each other, besides Jupyter's own messages. */

import type { IPyodideWorkerKernel } from "@jupyterlite/pyodide-kernel";

/** Which store to open, and where the site has its own files. */
export interface DriveAddress {
  storeName: string;
  shippedUrl: string;
}

export interface Status {
  /** As `torch.backend()` gives it. */
  backend: string;
  /** Set when the CPU computes because the browser offered no adapter. */
  lacksAdapter: boolean;
  bytes: number;
  pooledBytes: number;
}

export interface RemoteKernel extends IPyodideWorkerKernel {
  /** `mostLines` bounds what one cell may print. */
  connect(drive: DriveAddress, mostLines: number): Promise<void>;
  interrupt(): Promise<void>;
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
  /** Set once the application can tell the user of a redeploy itself. */
  onStale?(): void;
}

export type OfflineRequest = { type: "save"; data: boolean } | { type: "activate" };

export interface OfflineProgress {
  saved: number;
  total: number;
  /** Bytes of data sets and weights that are not saved yet. */
  missingData: number;
  error?: string;
}

/**
 * A worker that is loaded from the site would be free of the page's Content-Security-Policy, and one that is made
 * from a blob is bound by it. So that is how a `--no-internet` kernel starts, and it can start no workers itself.
 */
export function workerUrl(siteUrl: string, backend: string | null): string {
  const { href } = new URL(`borch/worker.js?backend=${encodeURIComponent(backend ?? "auto")}`, siteUrl);
  if (!document.getElementById("borch-no-internet")) return href;
  const source = `import ${JSON.stringify(href)}; globalThis.borchNoInternet = true; delete globalThis.Worker;`;
  return URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
}

export async function askServiceWorker<T>(worker: ServiceWorker, request: OfflineRequest): Promise<T> {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(request, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
  });
}

declare global {
  var borchBoot: Boot;
}
