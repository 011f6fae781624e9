/**
 * Makes Python suspend inside its system calls on files.
 *
 * JSPI cannot suspend across a JavaScript frame, so each call gets a small WebAssembly function in front of it. That
 * attempts the call, and for as long as the attempt gives up, suspends in the way that Pyodide's sockets do.
 */

import { Call, type Calls } from "./calls";
import type { Emscripten } from "./emscripten";
import { retrying } from "./retrying";

type Arguments = (number | bigint)[];
export type Syscall = ((...args: Arguments) => number) & { sig: string };

const WAITING = new RegExp(
  "^(fd_(p?read|p?write|seek|sync)|_m(map|sync|unmap)_js|__syscall_(openat|f?chdir|getcwd|getdents64|faccessat|" +
    "[fl]?stat64|newfstatat|f?statfs64|f?chmod(at2)?|fchown(at|32)|f?truncate64|fallocate|fdatasync|fcntl64|" +
    "(mkdir|mknod|readlink|unlink|rename|symlink|utimens)at|rmdir))$",
);
/** No system call returns this. */
const GAVE_UP = 0x3fffffff;
const FRAMES_INSPECTED = 128;

export class Syscalls {
  private readonly table = new WebAssembly.Table({ element: "anyfunc", initial: 1 });
  private readonly suspended = new Map<number, Call>();
  private readonly deferred: (() => void)[] = [];
  private tickets = 0;
  private latest?: Promise<number>;
  private entry = "";

  constructor(
    private readonly calls: Calls,
    private readonly module: Emscripten,
    private readonly onWaited: () => void,
  ) {}

  /** Before Pyodide's WebAssembly is instantiated with `imports`. */
  intercept(imports: Record<string, Syscall>): void {
    for (const name of Object.keys(imports).filter((name) => WAITING.test(name))) {
      const syscall = imports[name];
      const attempt = (ticket: number, ...args: Arguments): number =>
        this.attempt(ticket, () => syscall(...args));
      const host = { attempt, promise: () => this.latest, table: this.table };
      const { exports } = new WebAssembly.Instance(retrying(syscall.sig, GAVE_UP), { host });
      imports[name] = Object.assign(exports.run as Syscall, { sig: syscall.sig });
    }
  }

  connect(exports: WebAssembly.Exports): void {
    this.table.set(0, exports.syscall_syncify);
    // An exported function is named by its number, as a stack trace names it.
    this.entry = `wasm-function[${(exports._pyproxy_apply_promising as () => void).name}]`;
  }

  /** To asyncio a file call is one step, so no other task may start in the middle of it. */
  holdBackTasks(): void {
    const schedule = this.module.API.scheduleCallback;
    let turn = Promise.resolve();
    this.module.API.scheduleCallback = (callback, milliseconds) => {
      const run = (): void => {
        if (this.suspended.size > 0) this.deferred.push(() => schedule(queue));
        else callback();
      };
      // Pyodide calls back many at once, and each enters Python a microtask later. So each looks after the one before.
      const queue = (): void => {
        turn = turn.then(run).catch(reportError);
      };
      schedule(queue, milliseconds);
    };
  }

  private attempt(ticket: number, syscall: () => number): number {
    const call = this.suspended.get(ticket) ?? new Call(() => ticket !== 0 || this.canSuspend());
    this.suspended.delete(ticket);
    const result = this.calls.attempt(call, syscall);
    if (!call.waitingFor) {
      if (ticket !== 0) this.afterWaiting();
      return result as number;
    }
    const next = (this.tickets++ % GAVE_UP) + 1;
    this.suspended.set(next, call);
    this.latest = call.waitingFor.then(() => next);
    return GAVE_UP;
  }

  private afterWaiting(): void {
    for (const reschedule of this.deferred.splice(0)) reschedule();
    this.onWaited();
  }

  /** Pyodide's own flag misses some of the calls from JavaScript, and suspending beneath one would be fatal. */
  private canSuspend(): boolean {
    if (!this.module.validSuspender.value) return false;
    const frames = stackFrames(FRAMES_INSPECTED);
    const python = frames.slice(frames.findIndex(isWasm));
    const caller = python.findIndex((frame) => !isWasm(frame));
    return caller < 0 || python[caller - 1].includes(this.entry);
  }
}

const isWasm = (frame: string): boolean => frame.includes("wasm-function");

function stackFrames(most: number): string[] {
  const settings = Error as { stackTraceLimit?: number };
  const usual = settings.stackTraceLimit;
  settings.stackTraceLimit = most;
  const { stack = "" } = new Error();
  settings.stackTraceLimit = usual;
  return stack.trim().split("\n");
}
