/** The WebAssembly function that stands in front of a system call. */

import {
  type Code,
  doWhile,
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
} from "../../../../borch_ts/backend/cpu/wasm";

const [I64, EXTERNREF, FUNCREF, TABLE] = [0x7e, 0x6f, 0x70, 1];
const [CALL, CALL_INDIRECT, RETURN_IF, NOT_EQUAL, DROP, TRAP] = [0x10, 0x11, 0x0d, 0x47, 0x1a, 0x00];

const modules = new Map<string, WebAssembly.Module>();

/**
 * A module that imports `host.attempt`, `host.promise` and a table `host.table` that holds `suspend`, and exports
 *
 *     run(...args) {
 *       for (let ticket = 0; ; ticket = suspend(promise())) {
 *         const result = attempt(ticket, ...args);
 *         if (result !== gaveUp) return result;
 *       }
 *     }
 *
 * `signature` is Emscripten's: a letter for the result and one for each argument, of which `j` is 64 bits wide.
 */
export function retrying(signature: string, gaveUp: number): WebAssembly.Module {
  const parameters = [...signature.slice(1)].map((letter) => (letter === "j" ? I64 : TYPE.i32));
  const key = `${parameters} ${gaveUp}`;
  if (!modules.has(key)) modules.set(key, new WebAssembly.Module(assemble(parameters, gaveUp)));
  return modules.get(key) as WebAssembly.Module;
}

function assemble(parameters: number[], gaveUp: number): Uint8Array<ArrayBuffer> {
  const typeOf = (from: number[], to: number): Code => [TYPE.function, list(from), list([to])];
  // Each is the number of a function's type, and of the function.
  const [attempt, promise, run, suspend] = [0, 1, 2, 3];
  const [ticket, result] = [parameters.length, parameters.length + 1];
  const turn = [
    set(result, [get(ticket), [...parameters.keys()].map(get), CALL, attempt]),
    [get(result), get(result), i32.constant(gaveUp), NOT_EQUAL, RETURN_IF, 1, DROP],
    set(ticket, [CALL, promise, i32.constant(0), CALL_INDIRECT, suspend, 0]),
  ];
  return encode([
    section(SECTION.types, [
      typeOf([TYPE.i32, ...parameters], TYPE.i32),
      typeOf([], EXTERNREF),
      typeOf(parameters, TYPE.i32),
      typeOf([EXTERNREF], TYPE.i32),
    ]),
    section(SECTION.imports, [
      [text("host"), text("attempt"), KIND.function, attempt],
      [text("host"), text("promise"), KIND.function, promise],
      [text("host"), text("table"), TABLE, FUNCREF, 0, 1],
    ]),
    section(SECTION.functions, [run]),
    section(SECTION.exports, [[text("run"), KIND.function, run]]),
    section(SECTION.code, [sized([list([[2, TYPE.i32]]), doWhile(turn, i32.constant(1)), TRAP, END])]),
  ]);
}
