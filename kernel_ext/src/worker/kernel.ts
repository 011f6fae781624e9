/** The stock Pyodide kernel's worker side, with borch.ts, our files, and every entry into Python able to wait. */

import type { KernelMessage } from "@jupyterlab/services";
import { PyodideRemoteKernel } from "@jupyterlite/pyodide-kernel/lib/worker";
import type { PyCallable, PyProxy } from "pyodide/ffi";
import type { DriveAddress, WorkerEvent } from "../protocol";
import { KernelDrive } from "./drive";
import { Output } from "./output";
import { isBeneathJavaScript, Pauses } from "./pauses";
import { currentStatus, fetchArchive, loadRuntime, runScript } from "./runtime";

type Content = Record<string, unknown>;
type Parent = { header: unknown };

const post = (event: WorkerEvent): void => postMessage(event);
const STATUS_MILLISECONDS = 500;

async function parseBash(source: string): Promise<string> {
  const { parse }: typeof import("unbash") = await import(new URL("bash-parser.js", import.meta.url).href);
  return JSON.stringify(parse(source));
}

export class BorchRemoteKernel extends PyodideRemoteKernel {
  private parentHeader: unknown;
  private address!: DriveAddress;
  private readonly drive = new KernelDrive(() => this.pauses.countAsPause());
  private python!: Record<string, PyCallable>;
  private statusDue = 0;
  private answerInput: ((value: string | undefined) => void) | null = null;
  private readonly output = new Output((name, text) =>
    this.publish({ type: "stream", bundle: { name, text } }),
  );
  private readonly pauses = new Pauses(() => {
    if (performance.now() >= this.statusDue) this.reportStatus();
  });

  /** What `borch_kernel` calls. */
  private readonly host = {
    write: (name: string, text: string) => this.output.write(name, text),
    breathe: () => this.pauses.breathe(),
    isBeneathJavaScript,
    sleep: (seconds: number) => new Promise((resolve) => setTimeout(resolve, seconds * 1000)),
    ask: (prompt: string, password: boolean) => this.ask(prompt, password),
    storeFiles: async () => (await this.drive.settle()).join("\n"),
    parseBash,
    fetchArchive: (name: string) => fetchArchive(this._pyodide, name),
    runScript: (source: string) => runScript(source, (text) => this.output.write("stdout", text)),
  };

  private readonly loading = loadRuntime(this.host, this.drive);

  constructor() {
    super();
    // `initialize` reports a failure to load.
    this.loading.catch(() => {});
    this._sendWorkerMessage = (message) => {
      if (message.type === "clear_output" || message.type === "execute_error") this.output.finish();
      else this.output.flush();
      post({ kernelMessage: message });
    };
  }

  connect(address: DriveAddress, mostLines: number): void {
    this.address = address;
    this.output.mostLines = mostLines;
  }

  protected override async initRuntime(): Promise<void> {
    this._pyodide = await this.loading;
    this._pyodide.setInterruptBuffer(this.pauses.interruptBuffer);
  }

  protected override async initFilesystem({ location }: { location: string }): Promise<void> {
    // JupyterLite takes what precedes a colon for a drive's name, which it is not in "Week 1: tensors".
    const folders = [location, this._localPath];
    await this.drive.open(this.address, folders, (text) => this.output.write("stderr", text));
  }

  /** Packages are imported from the site when they are first needed; nothing is installed. */
  protected override async initPackageManager(): Promise<void> {}

  protected override async initKernel(): Promise<void> {
    this.python = this._pyodide.pyimport("borch_kernel");
    this.pauses.ticking = true;
    this.reportStatus();
  }

  override async setup(parent: Parent): Promise<void> {
    await super.setup(parent);
    this.parentHeader = parent.header;
  }

  override async execute(
    content: KernelMessage.IExecuteRequestMsg["content"],
    parent: Parent,
  ): Promise<unknown> {
    await this._initialized;
    await this.drive.beginCell();
    return this.finishing(super.execute(content, parent));
  }

  override complete({ code, cursor_pos }: Content, parent: Parent): Promise<unknown> {
    return this.enter(parent, "complete", code, cursor_pos);
  }

  override inspect({ code, cursor_pos, detail_level }: Content, parent: Parent): Promise<unknown> {
    return this.enter(parent, "inspect", code, cursor_pos, detail_level);
  }

  override commOpen(message: Content, parent: Parent): Promise<unknown> {
    return this.enter(parent, "comm_open", message);
  }

  override commMsg(message: Content, parent: Parent): Promise<unknown> {
    return this.enter(parent, "comm_msg", message);
  }

  override commClose(message: Content, parent: Parent): Promise<unknown> {
    return this.enter(parent, "comm_close", message);
  }

  override async inputReply({ value }: { value?: string }): Promise<void> {
    this.answerInput?.(value);
  }

  async interrupt(): Promise<void> {
    await this._initialized;
    this.pauses.tickSoon();
    this.python.interrupt();
  }

  /** Python's `input` waits on `ask` instead, which needs no blocking call. */
  protected override sendInputRequest(): undefined {
    return undefined;
  }

  private ask(prompt: string, password: boolean): Promise<string | undefined> {
    this.output.flush();
    this.publish({ type: "input_request", content: { prompt, password } });
    return new Promise((resolve) => {
      this.answerInput = resolve;
    });
  }

  /** Calls into Python in the way that lets it suspend. */
  private async enter(parent: Parent, request: string, ...args: unknown[]): Promise<unknown> {
    await this.setup(parent);
    const result: PyProxy | undefined = await this.finishing(
      this.python.handle.callPromising(request, ...args),
    );
    const plain = this.formatResult(result);
    result?.destroy();
    return plain;
  }

  private async finishing<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } finally {
      this.output.finish();
      this.reportStatus();
    }
  }

  private publish(message: { type: string } & Content): void {
    post({ kernelMessage: { ...message, parentHeader: this.parentHeader } as WorkerEvent["kernelMessage"] });
  }

  private reportStatus(): void {
    this.statusDue = performance.now() + STATUS_MILLISECONDS;
    post({ status: currentStatus() });
  }
}
