/**
 * The C functions that stand between CPython and the bridge. They are WebAssembly, so that the Python code
 * that they go on to run, once JavaScript has returned, can still suspend, and so can they.
 */

import {
  type Code,
  END,
  encode,
  get,
  i32,
  KIND,
  list,
  SECTION,
  section,
  set,
  sized,
  TYPE,
  text,
} from "../../backend/cpu/wasm";
import { type CPython, FIELD, type Pointer } from "./interpreter";

/**
 * What `enter` returns to have the function's own Python code run. Added to the address of a name, it has the
 * first argument's method of that name called instead.
 */
export const DECLINED = 2;
/** The top bit of vectorcall's count is a flag. */
export const COUNT_BITS = 0x7fffffff;
/** Added by `enter` to the address of a callable, whose result is then that of the call. */
export const CONTINUED = 1;

/** Stands in for a Python function, whose arguments it gets as vectorcall lays them out. */
export type Shortcut = (args: Pointer, count: number, names: Pointer) => number;

export interface Hooks {
  enter(func: Pointer, args: Pointer, count: number, names: Pointer): number;
  /** Returns a callable that is to run afterwards, or 0. */
  release(handle: number): Pointer;
  beginWait(task: Pointer): Promise<unknown>;
  endWait(task: Pointer, outcome: unknown): Pointer;
  /** The addresses of the C functions that ours replace. */
  usualCall: Pointer;
  usualDealloc: Pointer;
}

/** A letter for each parameter, and for the result if there is one: `i` is an integer, `e` a JavaScript value. */
const SIGNATURES = {
  enter: ["iiii", "i"],
  release: ["i", "i"],
  beginWait: ["i", "e"],
  endWait: ["ie", "i"],
  usualCall: ["iiii", "i"],
  usualDealloc: ["i", ""],
  callMethod: ["iiii", "i"],
  callNoArgs: ["i", "i"],
  decRef: ["i", ""],
  takeError: ["", "i"],
  restoreError: ["i", ""],
  suspend: ["e", "e"],
};
const EXTERNREF = 0x6f;
type Import = keyof typeof SIGNATURES;
const IMPORTS = Object.keys(SIGNATURES) as Import[];

const call = (name: Import, ...args: Code[]): Code => [args, 0x10, IMPORTS.indexOf(name)];
const when = (condition: Code, ...body: Code[]): Code => [condition, 0x04, 0x40, body, END];
const giveBack = (value: Code): Code => [value, 0x0f];
const equal = (a: Code, b: Code): Code => [a, b, 0x46];
const and = (a: Code, b: Code): Code => [a, b, 0x71];
const minus = (a: Code, b: Code): Code => [a, b, 0x6b];
const load = (object: Code, field: number): Code => [object, 0x28, 2, 4 * field];
const body = (locals: number, ...code: Code[]): Code => sized([list([[locals, TYPE.i32]]), code, END]);

function vectorcall(): Code {
  const args = [0, 1, 2, 3].map(get);
  const [result, sequel] = [4, 5];
  return body(
    2,
    set(result, call("enter", ...args)),
    when(equal(get(result), i32.constant(DECLINED)), giveBack(call("usualCall", ...args))),
    when(
      and(get(result), i32.constant(DECLINED)),
      giveBack(
        call(
          "callMethod",
          minus(get(result), i32.constant(DECLINED)),
          args[1],
          and(args[2], i32.constant(COUNT_BITS)),
          args[3],
        ),
      ),
    ),
    when(
      and(get(result), i32.constant(CONTINUED)),
      set(sequel, minus(get(result), i32.constant(CONTINUED))),
      set(result, call("callNoArgs", get(sequel))),
      call("decRef", get(sequel)),
    ),
    get(result),
  );
}

/** An object may die while an exception is on its way, and that must go on afterwards. */
function dealloc(): Code {
  const [self, type, sequel, error] = [0, 1, 2, 3];
  return body(
    3,
    set(sequel, call("release", load(get(self), FIELD.handle))),
    set(type, load(get(self), FIELD.type)),
    call("usualDealloc", get(self)),
    call("decRef", get(type)),
    when(
      get(sequel),
      set(error, call("takeError")),
      call("decRef", call("callNoArgs", get(sequel))),
      call("restoreError", get(error)),
    ),
  );
}

/** A builtin that suspends Python as `run_sync` does, but with no Future and no proxy. */
function wait(): Code {
  const task = get(1);
  return body(0, call("endWait", task, call("suspend", call("beginWait", task))));
}

const EXPORTS = {
  vectorcall: { signature: ["iiii", "i"], code: vectorcall },
  dealloc: { signature: ["i", ""], code: dealloc },
  /** An object's address, as PyTorch's tensors have it. */
  hash: { signature: ["i", "i"], code: () => body(0, get(0)) },
  wait: { signature: ["ii", "i"], code: wait },
};

/** Returns the address of each. */
export function makeTrampolines(api: CPython, hooks: Hooks): Record<keyof typeof EXPORTS, Pointer> {
  const types = (letters: string): Code =>
    list([...letters].map((one) => (one === "e" ? EXTERNREF : TYPE.i32)));
  const own = Object.entries(EXPORTS);
  const signatures = [...Object.values(SIGNATURES), ...own.map(([, { signature }]) => signature)];
  const anySize = [0, 0];
  const module = encode([
    section(
      SECTION.types,
      signatures.map((signature) => [TYPE.function, signature.map(types)]),
    ),
    section(SECTION.imports, [
      [text("host"), text("memory"), KIND.memory, anySize],
      ...IMPORTS.map((name, type) => [text("host"), text(name), KIND.function, type]),
    ]),
    section(
      SECTION.functions,
      own.map((_, i) => IMPORTS.length + i),
    ),
    section(
      SECTION.exports,
      own.map(([name], i) => [text(name), KIND.function, IMPORTS.length + i]),
    ),
    section(
      SECTION.code,
      own.map(([, { code }]) => code()),
    ),
  ]);
  const host = {
    memory: api.memory,
    ...hooks,
    usualCall: api.wasmTable.get(hooks.usualCall),
    usualDealloc: api.wasmTable.get(hooks.usualDealloc),
    callMethod: api._PyObject_VectorcallMethod,
    callNoArgs: api._PyObject_CallNoArgs,
    decRef: api._Py_DecRef,
    takeError: api._PyErr_GetRaisedException,
    restoreError: api._PyErr_SetRaisedException,
    suspend: api._JsvPromise_Syncify,
  } as WebAssembly.ModuleImports;
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(module), { host });
  const addresses = own.map(([name]) => [name, api.addFunction(exports[name])]);
  return Object.fromEntries(addresses);
}
