/**
 * Makes Python raise RecursionError before the browser's stack is full, which would kill it.
 * `tools/interpreter/stack_padding.py` has made Python's own stack grow at least as fast as the browser's.
 */

import type { PyodideAPI } from "pyodide";

/** Chromium and Firefox give each task a stack that holds about 870 KiB at the least, by Python's count. */
const STACK_BYTES = 740 * 1024;
/** Where CPython's thread state has `py_recursion_remaining`, `py_recursion_limit` and `c_stack_hard_limit`. */
const OFFSETS = { remaining: 32, limit: 36, hardLimit: 716 };
/** CPython puts the hard limit this far from the stack's end. */
const MARGIN = 8192;

interface Interpreter {
  HEAP32: Int32Array;
  /** Where the running task's stack began. */
  stackStop?: number;
  _emscripten_stack_get_current(): number;
  _emscripten_stack_get_end(): number;
  _Py_GetRecursionLimit(): number;
  _PyThreadState_Get(): number;
  _PyUnstable_ThreadState_SetStackProtection(thread: number, lowest: number, bytes: number): number;
}

/**
 * Tasks have a browser's stack each, but share one thread state, and each starts where the suspended ones stopped.
 * So the limit has to follow them. Pyodide sets `stackStop` as a task starts or resumes, and reads it as one suspends.
 */
export function limitStack(pyodide: PyodideAPI): void {
  const python = (pyodide as unknown as { _module: Interpreter })._module;
  const [thread, end] = [python._PyThreadState_Get(), python._emscripten_stack_get_end()];
  const [remaining, limit, hardLimit] = Object.values(OFFSETS).map((offset) => (thread + offset) >>> 2);
  python._PyUnstable_ThreadState_SetStackProtection(
    thread,
    end,
    python._emscripten_stack_get_current() - end,
  );
  if (python.HEAP32[limit] !== python._Py_GetRecursionLimit() || python.HEAP32[hardLimit] !== end + MARGIN)
    throw new Error("this Pyodide's thread state is not laid out as expected");

  const countFrom = (top: number): void => {
    python._PyUnstable_ThreadState_SetStackProtection(thread, Math.max(top - STACK_BYTES, end), STACK_BYTES);
    // Python aborts beyond the hard limit, and one of NumPy's frames can reach from the soft one to there.
    python.HEAP32[hardLimit] = end + MARGIN;
  };
  let { stackStop } = python;
  Object.defineProperty(python, "stackStop", {
    get() {
      countFrom(python._emscripten_stack_get_current());
      return stackStop;
    },
    set(top: number) {
      stackStop = top;
      countFrom(top);
      // Pyodide puts the old count back when a task ends, so `sys.setrecursionlimit` would last for one cell.
      python.HEAP32[remaining] = python.HEAP32[limit];
    },
  });
}
