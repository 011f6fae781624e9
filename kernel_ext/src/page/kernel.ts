/** The page's side of the kernel. */

import { KernelMessage } from "@jupyterlab/services";
import { type IPyodideWorkerKernel, PyodideKernel } from "@jupyterlite/pyodide-kernel";
import { type ISignal, Signal } from "@lumino/signaling";
import { wrap } from "comlink";
import type { DriveAddress, RemoteKernel, Status, WorkerEvent } from "../protocol";
import { currentWording, say } from "../say";
import { deathOf } from "./death";
import { LANGUAGE_INFO } from "./language";

export interface KernelOptions extends PyodideKernel.IOptions {
  drive?: DriveAddress;
  onFailure(message: string): void;
  /** Called just before the kernel says that it is dead. */
  onEnd(ending: Ending): void;
  removeInputBoxes(): void;
}

export interface Ending {
  message: string;
  /** By `exit()`. */
  wasAsked: boolean;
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
  private isExiting = false;
  private ending: Ending | null = null;
  private failCell: ((error: Error) => void) | null = null;
  private serving: Promise<void> = Promise.resolve();
  /** The id of the request for input that Python waits on. */
  private question: string | null = null;

  constructor(private readonly options: KernelOptions) {
    super(options);
    const { _worker: worker, _ready: ready } = this.internals;
    worker.addEventListener("message", ({ data }) => this.receive(data));
    const death = deathOf(worker);
    void death.then((cause) => ready.reject(cause));
    this.ready.then(
      async () =>
        this.end({
          message: say("The kernel died: {cause}. Its variables are lost.", { cause: await death }),
          wasAsked: false,
        }),
      (cause) => this.isDisposed || options.onFailure(say("Python could not start: {cause}", { cause })),
    );
  }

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
    const { drive } = options as KernelOptions;
    const { _worker: worker, _ready: ready } = this.internals;
    const remote = wrap<RemoteKernel>(worker);
    void remote.connect(drive, MOST_LINES, currentWording());
    remote.initialize({ location: this.location } as IPyodideWorkerKernel.IOptions).then(
      () => ready.resolve(),
      ({ message }) => ready.reject(message),
    );
    return remote as unknown as IPyodideWorkerKernel;
  }

  override async kernelInfoRequest(): Promise<KernelMessage.IInfoReplyMsg["content"]> {
    const info = (await super.kernelInfoRequest()) as KernelMessage.IInfoReply;
    return {
      ...info,
      language_info: LANGUAGE_INFO,
      help_links: [],
      banner: say("Python with PyTorch's API, on this tab's GPU"),
    };
  }

  override async handleMessage(message: KernelMessage.IMessage): Promise<void> {
    // The stock kernel would report itself idle after an answer, though the cell goes on.
    if (KernelMessage.isInputReplyMsg(message)) return this.answer(message);
    if (this.ending || this.isExiting) return;
    this.serving = super
      .handleMessage(message)
      .then(() => (message.header.msg_type === "comm_info_request" ? this.listComms(message) : undefined))
      .catch((error) => {
        console.error(error);
        this.announce("idle", message.header);
      });
    return this.serving;
  }

  /** A cell gets its reply whatever becomes of Python. */
  override async executeRequest(
    content: KernelMessage.IExecuteRequestMsg["content"],
  ): Promise<KernelMessage.IExecuteReplyMsg["content"]> {
    try {
      return await new Promise((resolve, reject) => {
        this.failCell = reject;
        super.executeRequest(content).then(resolve, reject);
      });
    } catch (error) {
      const { name, message } = error as Error;
      const failure = { ename: name, evalue: message, traceback: [message] };
      this.publishExecuteError(failure);
      return { status: "error", execution_count: this.executionCount, ...failure };
    } finally {
      this.failCell = null;
    }
  }

  override inputRequest(
    content: KernelMessage.IInputRequestMsg["content"],
    parentHeader: KernelMessage.IHeader,
  ): void {
    const request = KernelMessage.createMessage<KernelMessage.IInputRequestMsg>({
      channel: "stdin",
      msgType: "input_request",
      session: parentHeader.session,
      parentHeader,
      content,
    });
    this.question = request.header.msg_id;
    this.options.sendMessage(request);
  }

  override dispose(): void {
    this.withdrawInput();
    super.dispose();
  }

  interrupt(): Promise<void> {
    return this.internals._remoteKernel.interrupt();
  }

  private receive({ kernelMessage, status, exiting, inputWithdrawn }: WorkerEvent): void {
    if (kernelMessage) this.internals._processWorkerMessage(kernelMessage);
    if (inputWithdrawn) this.withdrawInput();
    if (exiting) void this.exit();
    if (!status) return;
    this.status = status;
    this.statusSignal.emit(status);
  }

  /** The stock kernel never replies, which leaves the widgets of a reopened notebook loading for ever. */
  private async listComms(request: KernelMessage.IMessage): Promise<void> {
    const { header, content } = request as KernelMessage.ICommInfoRequestMsg;
    this.options.sendMessage(
      KernelMessage.createMessage<KernelMessage.ICommInfoReplyMsg>({
        channel: "shell",
        msgType: "comm_info_reply",
        session: header.session,
        parentHeader: header,
        content: await this.commInfoRequest({ target_name: content.target_name ?? "" }),
      }),
    );
  }

  private async answer({ content, parent_header }: KernelMessage.IInputReplyMsg): Promise<void> {
    if ((parent_header as KernelMessage.IHeader).msg_id !== this.question) return;
    this.question = null;
    await this.internals._remoteKernel.inputReply(content, null);
  }

  private withdrawInput(): void {
    if (this.question !== null) this.options.removeInputBoxes();
    this.question = null;
  }

  private async exit(): Promise<void> {
    if (this.isExiting) return;
    this.isExiting = true;
    await this.serving;
    await this.internals._remoteKernel
      .finalize()
      .catch(({ message }) =>
        this.options.onFailure(
          say("Python did not exit cleanly: {cause}", { cause: message.trim().split("\n").at(-1) }),
        ),
      );
    await this.end({
      message: say("exit() ended the kernel, so a new one starts with no variables."),
      wasAsked: true,
    });
  }

  private async end(ending: Ending): Promise<void> {
    if (this.ending || this.isDisposed) return;
    this.ending = ending;
    this.internals._worker.terminate();
    this.withdrawInput();
    if (this.failCell) {
      this.failCell(Object.assign(new Error(ending.message), { name: "DeadKernelError" }));
      await this.serving;
    }
    this.options.onEnd(ending);
    if (this.parent) this.announce("dead", this.parent.header);
  }

  private announce(state: "idle" | "dead", parentHeader: KernelMessage.IHeader): void {
    this.options.sendMessage(
      KernelMessage.createMessage<KernelMessage.IStatusMsg>({
        channel: "iopub",
        msgType: "status",
        session: parentHeader.session,
        parentHeader,
        content: { execution_state: state },
      }),
    );
  }
}
