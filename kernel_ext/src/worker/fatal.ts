/** Learns that Python can run no more. Its running cell would never end. */

import type { PyodideAPI } from "pyodide";
import { say } from "../say";

interface Internals {
  _api: { on_fatal?(error: Error & { status?: number }): void };
  _module: { onAbort?(reason: unknown): void };
}

const LONGEST_CAUSE = 300;

/** One death may be reported more than once, and the first cause is the most telling. */
export function onFatalError(pyodide: PyodideAPI, listener: (cause: string) => void): void {
  const { _api: api, _module: module } = pyodide as unknown as Internals;
  const report = (cause: string): void => listener(cause.slice(0, LONGEST_CAUSE));
  // This is the interpreter's own standard error, and not `sys.stderr`.
  let lastWords: string | undefined;
  pyodide.setStderr({
    batched(line) {
      console.warn(line);
      if (line.startsWith("Fatal Python error")) lastWords = line;
    },
  });
  module.onAbort = (reason) =>
    report(
      lastWords ??
        (reason ? say("Python aborted: {reason}", { reason: String(reason) }) : say("Python aborted")),
    );
  api.on_fatal = (error) =>
    report(
      lastWords ??
        (error.status === undefined
          ? String(error)
          : say("Python exited with status {status}", { status: error.status })),
    );
}

/**
 * Takes a lock for the worker's life, and gives its name. A worker that the browser ends sends no event, but its
 * locks are released. Plain http:// has no locks.
 */
export function holdLifeline(onHeld: (name: string) => void): void {
  const name = `borch-kernel ${Math.random()}`;
  const hold = (): Promise<never> => new Promise(() => onHeld(name));
  navigator.locks?.request(name, hold).catch(console.info);
}
