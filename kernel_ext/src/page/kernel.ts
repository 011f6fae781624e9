/** The page's side of the kernel. */

import type { KernelMessage } from "@jupyterlab/services";
import { type IPyodideWorkerKernel, PyodideKernel } from "@jupyterlite/pyodide-kernel";
import { type ISignal, Signal } from "@lumino/signaling";
import { wrap } from "comlink";
import type { DriveAddress, RemoteKernel, Status, WorkerEvent } from "../protocol";
import { LANGUAGE_INFO } from "./language";

export interface KernelOptions extends PyodideKernel.IOptions {
  drive: DriveAddress;
  onFailure(message: string): void;
}

/** More lines than this in one cell make the page sluggish. */
const MOST_LINES = 5000;

/** The members of the stock kernel that it declares private, but that a transport has to use. */
interface Internals {
  _worker: Worker;
  _remoteKernel: RemoteKernel;
  _ready: { resolve(): void; reject(reason: string): void };
  _processWorkerMessage(message: unknown): void;
}

export class BorchKernel extends PyodideKernel {
  status: Status | null = null;
  private readonly statusSignal = new Signal<this, Status>(this);

  get statusChanged(): ISignal<this, Status> {
    return this.statusSignal;
  }

  private get internals(): Internals {
    return this as unknown as Internals;
  }

  protected override initWorker(): Worker {
    return borchBoot.takeWorker();
  }

  /** Comlink, whether or not the page is isolated: nothing here blocks. */
  protected override initRemote(options: PyodideKernel.IOptions): IPyodideWorkerKernel {
    const { drive, onFailure } = options as KernelOptions;
    const { _worker: worker, _ready: ready } = this.internals;
    const remote = wrap<RemoteKernel>(worker);
    worker.addEventListener("message", ({ data: { kernelMessage, status } }: MessageEvent<WorkerEvent>) => {
      if (kernelMessage) this.internals._processWorkerMessage(kernelMessage);
      if (!status) return;
      this.status = status;
      this.statusSignal.emit(status);
    });
    let started = false;
    const failed = ({ message = "its worker did not load" }: { message?: string }): void => {
      onFailure(
        started
          ? `Python has stopped, so restart the kernel: ${message}`
          : `Python could not start: ${message}`,
      );
      ready.reject(message);
    };
    worker.addEventListener("error", failed);
    void remote.connect(drive, MOST_LINES);
    remote.initialize({ location: this.location } as IPyodideWorkerKernel.IOptions).then(() => {
      started = true;
      ready.resolve();
    }, failed);
    return remote as unknown as IPyodideWorkerKernel;
  }

  override async kernelInfoRequest(): Promise<KernelMessage.IInfoReplyMsg["content"]> {
    const info = (await super.kernelInfoRequest()) as KernelMessage.IInfoReply;
    return {
      ...info,
      language_info: LANGUAGE_INFO,
      help_links: [],
      banner: "Python with PyTorch's API, on this tab's GPU",
    };
  }

  override async inputReply(content: KernelMessage.IInputReplyMsg["content"]): Promise<void> {
    await this.internals._remoteKernel.inputReply(content, null);
  }

  interrupt(): Promise<void> {
    return this.internals._remoteKernel.interrupt();
  }
}
