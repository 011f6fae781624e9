/**
 * Lets the Stop button reach Python with no shared memory. Pyodide polls an "interrupt buffer"; ours
 * signals on a timer, and Python's handler then pauses for long enough that messages are delivered.
 */

const SIGINT = 2;
const TICK_MILLISECONDS = 50;
/** Python polls every few microseconds, and reading the clock that often would show. */
const POLLS_PER_CLOCK_READ = 16;

const FRAMES_INSPECTED = 200;

/**
 * Whether Python was called by JavaScript that Python had called. JSPI cannot suspend there, and trying
 * breaks the interpreter. Pyodide knows of most such calls, but not of those that its own conversions make.
 */
export function isBeneathJavaScript(): boolean {
  const settings = Error as { stackTraceLimit?: number };
  const usual = settings.stackTraceLimit;
  settings.stackTraceLimit = FRAMES_INSPECTED;
  const { stack = "" } = new Error();
  settings.stackTraceLimit = usual;
  const kinds = stack.split("\n").map((frame) => (frame.includes("wasm-function") ? "w" : "j"));
  return /wj+w/.test(kinds.join(""));
}

export class Pauses {
  /** Whether a handler for the signal is in place. */
  ticking = false;
  private readonly channel = new MessageChannel();
  /** Several tasks may be paused at once. */
  private readonly breathing: (() => void)[] = [];
  private polls = 0;
  private nextTick = 0;
  private isTickWanted = false;

  constructor(private readonly onTick: () => void) {
    this.channel.port1.onmessage = () => {
      this.nextTick = performance.now() + TICK_MILLISECONDS;
      this.breathing.shift()?.();
    };
  }

  get interruptBuffer(): Int32Array {
    return Object.defineProperty({}, 0, { get: () => this.poll(), set() {} }) as Int32Array;
  }

  /** Resolves after the messages that are waiting now. A timer would add its minimum delay. */
  breathe(): Promise<void> {
    this.onTick();
    return new Promise((resolve) => {
      this.breathing.push(resolve);
      this.channel.port2.postMessage(null);
    });
  }

  /**
   * Python has just been suspended in a file call, so messages have been delivered. A tick now would come while it
   * still holds the file's buffer, and another task that used the file would fail.
   */
  countAsPause(): void {
    this.onTick();
    if (!this.isTickWanted) this.nextTick = performance.now() + TICK_MILLISECONDS;
  }

  /** Stop takes effect at a tick, so file calls may not put off the next one. */
  tickSoon(): void {
    this.isTickWanted = true;
  }

  private poll(): number {
    if (!this.ticking || ++this.polls % POLLS_PER_CLOCK_READ !== 0 || performance.now() < this.nextTick)
      return 0;
    this.nextTick = performance.now() + TICK_MILLISECONDS;
    this.isTickWanted = false;
    return SIGINT;
  }
}
