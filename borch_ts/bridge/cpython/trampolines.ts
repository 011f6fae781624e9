/**
 * The two C functions that stand between CPython and the bridge. They are WebAssembly, so that the Python code
 * that they go on to run, once JavaScript has returned, can still suspend.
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

/** What `enter` returns to have the function's own Python code run. No object has this address. */
export const DECLINED = 2;
/** Added by `enter` to the address of a callable, whose result is then that of the call. */
export const CONTINUED = 1;

export interface Hooks {
  enter(func: Pointer, args: Pointer, count: number, names: Pointer): number;
  /** Returns a callable that is to run afterwards, or 0. */
  release(handle: number): Pointer;
  /** The addresses of the C functions that ours replace. */
  usualCall: Pointer;
  usualDealloc: Pointer;
}

/** The numbers of parameters and of results. */
const SIGNATURES = {
  enter: [4, 1],
  release: [1, 1],
  usualCall: [4, 1],
  usualDealloc: [1, 0],
  callNoArgs: [1, 1],
  decRef: [1, 0],
  takeError: [0, 1],
  restoreError: [1, 0],
};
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

/** Returns the addresses of a `vectorcallfunc` and of a `tp_dealloc`. */
export function makeTrampolines(api: CPython, hooks: Hooks): { vectorcall: Pointer; dealloc: Pointer } {
  const integers = (count: number): Code => list(new Array(count).fill(TYPE.i32));
  const anySize = [0, 0];
  const module = encode([
    section(
      SECTION.types,
      IMPORTS.map((name) => [TYPE.function, SIGNATURES[name].map(integers)]),
    ),
    section(SECTION.imports, [
      [text("host"), text("memory"), KIND.memory, anySize],
      ...IMPORTS.map((name, type) => [text("host"), text(name), KIND.function, type]),
    ]),
    section(SECTION.functions, [IMPORTS.indexOf("usualCall"), IMPORTS.indexOf("usualDealloc")]),
    section(SECTION.exports, [
      [text("vectorcall"), KIND.function, IMPORTS.length],
      [text("dealloc"), KIND.function, IMPORTS.length + 1],
    ]),
    section(SECTION.code, [vectorcall(), dealloc()]),
  ]);
  const host = {
    memory: api.memory,
    enter: hooks.enter,
    release: hooks.release,
    usualCall: api.wasmTable.get(hooks.usualCall),
    usualDealloc: api.wasmTable.get(hooks.usualDealloc),
    callNoArgs: api._PyObject_CallNoArgs,
    decRef: api._Py_DecRef,
    takeError: api._PyErr_GetRaisedException,
    restoreError: api._PyErr_SetRaisedException,
  } as WebAssembly.ModuleImports;
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(module), { host });
  return { vectorcall: api.addFunction(exports.vectorcall), dealloc: api.addFunction(exports.dealloc) };
}
