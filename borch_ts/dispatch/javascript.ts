/** Ops as JavaScript functions and methods. Users call them, and so do the bodies of other ops. */

import { WholeFloat } from "../dtype";
import { drive, nesting, patiently, type Task } from "../task";
import { Tensor } from "../tensor";
import { choose } from "./bind";
import { Callee } from "./call";
import { type Declaration, functions, type Overloads, registry, run, storagesIn } from "./registry";
import type { Surface } from "./schema";

/** Only the user's own call follows the conventions, and is replayed. */
export function callNow(callee: Callee, given: unknown[]): unknown {
  if (nesting.depth === 0) return callee.call(given, undefined);
  const [declaration, args] = choose(callee.name, callee.overloads, given, undefined);
  return run(declaration, args);
}

const mayWait = ({ isTask, schema }: Declaration): boolean => isTask === true || schema.reads;
const plain = (value: unknown): unknown => (value instanceof WholeFloat ? value.value : value);

function callPatiently(callee: Callee, given: unknown[]): unknown {
  const [declaration, args] = choose(callee.name, callee.overloads, given, undefined);
  const attempt = nesting.depth === 0 ? () => callee.call(given, undefined) : () => run(declaration, args);
  if (!mayWait(declaration)) return attempt();
  const task = declaration.isTask ? (attempt() as Task<unknown>) : patiently(attempt, () => storagesIn(args));
  return declaration.schema.reads ? Promise.try(() => drive(task)).then(plain) : drive(task);
}

const callByName = (callee: Callee, given: unknown[]): unknown =>
  callee.overloads.some(mayWait) ? callPatiently(callee, given) : callNow(callee, given);

function expose(surface: Surface, name: string, overloads: Overloads): void {
  const callee = new Callee(name, overloads);
  if (surface === "torch" || surface === "F") {
    functions[name] ??= (...given: unknown[]) => callByName(callee, given);
  } else if ((surface === "Tensor" || surface === "runtime") && !(name in Tensor.prototype)) {
    const value = function (this: Tensor, ...given: unknown[]) {
      return callByName(callee, [this, ...given]);
    };
    Object.defineProperty(Tensor.prototype, name, { value, writable: true });
  }
}

/** Declarations of one name on one surface are overloads, tried in the order of declaration. */
export function register(surface: Surface, name: string, declaration: Declaration): void {
  const overloads = registry[surface].get(name) ?? [];
  if (overloads.push(declaration) > 1) return;
  registry[surface].set(name, overloads);
  expose(surface, name, overloads);
}
