/** The stock Pyodide kernel's worker side, with borch.ts, our files, and every entry into Python able to wait. */

import type { KernelMessage } from "@jupyterlab/services";
import { PyodideRemoteKernel } from "@jupyterlite/pyodide-kernel/lib/worker";
import type { PyCallable, PyProxy } from "pyodide/ffi";
import type { DriveAddress, WorkerEvent } from "../protocol";
import { speak, translated, type Wording } from "../say";
import { KernelDrive } from "./drive";
import { holdLifeline, onFatalError } from "./fatal";
import { Output } from "./output";
import { isBeneathJavaScript, Pauses } from "./pauses";
import { currentStatus, fetchArchive, loadRuntime, runScript } from "./runtime";
import { limitStack } from "./stack";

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
  private address?: DriveAddress;
  private readonly drive = new KernelDrive(() => this.pauses.countAsPause());
  private language?: string;
  private python!: Record<string, PyCallable>;
  private statusDue = 0;
  /** Only a cell has a place for an input box. */
  private canAsk = false;
  private answerInput: ((value: string | undefined) => void) | null = null;
  private readonly output = new Output((name, text) =>
    this.publish({ type: "stream", bundle: { name, text } }),
  );
  private readonly pauses = new Pauses(() => {
    if (performance.now() >= this.statusDue) this.reportStatus({ isRunning: true });
  });

  /** What `borch_kernel` calls. */
  private readonly host = {
    write: (name: string, text: string) => this.output.write(name, text),
    breathe: () => this.pauses.breathe(),
    isBeneathJavaScript,
    sleep: (seconds: number) => new Promise((resolve) => setTimeout(resolve, seconds * 1000)),
    ask: (prompt: string, password: boolean) => this.ask(prompt, password),
    withdrawInput: () => post({ inputWithdrawn: true }),
    showError: (json: string) => this.showError(JSON.parse(json)),
    exit: () => post({ exiting: true }),
    storeFiles: async () => (await this.drive.settle()).join("\n"),
    translated,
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
      // The stock kernel sends a cell's last error when the cell ends. `showError` has sent each in its place.
      if (message.type === "execute_error") return;
      if (message.type === "clear_output") this.output.finish();
      else this.output.flush();
      post({ kernelMessage: message });
    };
  }

  connect(address: DriveAddress | undefined, mostLines: number, wording?: Wording): void {
    if (wording) speak(wording);
    this.language = wording?.language;
    this.address = address;
    this.output.mostLines = mostLines;
    holdLifeline((lifeline) => post({ lifeline }));
  }

  protected override async initRuntime(): Promise<void> {
    this._pyodide = await this.loading;
    this._pyodide.setInterruptBuffer(this.pauses.interruptBuffer);
    limitStack(this._pyodide);
    onFatalError(this._pyodide, (died) => {
      this.output.finish();
      post({ died });
    });
  }

  protected override async initFilesystem({ location }: { location: string }): Promise<void> {
    if (!this.address) return;
    // JupyterLite takes what precedes a colon for a drive's name, which it is not in "Week 1: tensors".
    const folders = [location, this._localPath];
    await this.drive.open(this.address, folders, (text) => this.output.write("stderr", text));
  }

  /** Packages are imported from the site when they are first needed; nothing is installed. */
  protected override async initPackageManager(): Promise<void> {}

  protected override async initKernel(): Promise<void> {
    this.python = this._pyodide.pyimport("borch_kernel");
    if (this.language) this.python.set_language(this.language);
    this.pauses.ticking = true;
    // From here on, an error in a timer or a listener is the user's, and the kernel lives on.
    addEventListener("error", (event) => {
      event.preventDefault();
      this.output.write("stderr", `${event.message}\n`);
    });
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
    this.canAsk = true;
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

  async finalize(): Promise<void> {
    await this.finishing(this.python.finalize.callPromising());
  }

  /** Python's `input` waits on `ask` instead, which needs no blocking call. */
  protected override sendInputRequest(): undefined {
    return undefined;
  }

  private async ask(prompt: string, password: boolean): Promise<string | undefined> {
    if (!this.canAsk) return undefined;
    this.output.flush();
    this.publish({ type: "input_request", content: { prompt, password } });
    return new Promise((resolve) => {
      this.answerInput = resolve;
    });
  }

  private showError(bundle: Content): void {
    this.output.finish();
    this.publish({ type: "execute_error", bundle });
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
      this.canAsk = false;
      this.output.finish();
      this.reportStatus();
    }
  }

  private publish(message: { type: string } & Content): void {
    post({ kernelMessage: { ...message, parentHeader: this.parentHeader } as WorkerEvent["kernelMessage"] });
  }

  private reportStatus({ isRunning = false } = {}): void {
    this.statusDue = performance.now() + STATUS_MILLISECONDS;
    post({ status: currentStatus(isRunning) });
  }
}
