/** How a family of kernels hands one to the schedule. */

import { type Form, Routine } from "../../schedule/kernel";
import { submit } from "../../schedule/queue";
import type { Fault } from "../formula/call";
import type { Strided } from "../storage";
import type { Spec } from "./declarations";
import { Program, type Run, runOf, type Word } from "./program";
import { type Carry, needsStages, type Staged, stagedRun } from "./stages";

export { main } from "./declarations";

interface Tensors {
  inputs: Record<string, Strided>;
  outputs: Record<string, Strided>;
}

export interface Launch extends Omit<Spec, keyof Tensors>, Tensors {
  /**
   * Lets elementwise formulas of the result fuse into the kernel. Its one output must be named `out`, hold floats and
   * have no gaps. The kernel sets each element once, with `set_out`, and uses neither `out(i)` nor `p.out_offset`.
   */
  takesEpilogue?: boolean;
  /** Lets the kernel call `fail(value)`, which makes the next read throw `fault(value)`. */
  fault?: Fault;
}

const NO_SCALARS: readonly Word[] = [];

const tensorsOf = ({ outputs, inputs }: Tensors): Strided[] => [
  ...Object.values(outputs),
  ...Object.values(inputs),
];

/** A tensor may be pointed elsewhere before its kernel runs. */
const dtypesOf = (tensors: Record<string, Strided>): Spec["inputs"] =>
  Object.fromEntries(Object.entries(tensors).map(([name, { dtype }]) => [name, { dtype }]));

const detached = <T extends Tensors>(request: T) => ({
  ...request,
  inputs: dtypesOf(request.inputs),
  outputs: dtypesOf(request.outputs),
});

function routineOf(request: Tensors, form: Form, run: Run): Routine {
  const layouts = tensorsOf(request).map(({ dtype, shape, strides }) => ({ dtype, shape, strides }));
  return new Routine(form, layouts, Object.keys(request.outputs).length, run);
}

/** Works a launch out, for `relaunch` to run on any tensors of the same layouts. */
export function prepare(request: Launch): Routine {
  const spec = detached(request);
  const form: Form = request.takesEpilogue ? { kind: "product", spec } : { kind: "opaque" };
  return routineOf(request, form, runOf(spec));
}

/** `tensors` are the outputs and then the inputs. */
export function relaunch(
  routine: Routine,
  tensors: readonly Strided[],
  scalars = NO_SCALARS,
  fault?: Fault,
): void {
  const offsets = [];
  const storages = [];
  for (const { offset, storage } of tensors) {
    offsets.push(offset);
    storages.push(storage);
  }
  submit({ routine, offsets, scalars, fault }, storages);
}

export function launch(request: Launch, scalars = NO_SCALARS): void {
  if (request.groups > 0) relaunch(prepare(request), tensorsOf(request), scalars, request.fault);
}

/** Starts to compile a kernel that is likely to come. `within` names the tensors that will lie in another's storage. */
export function compileAhead(request: Launch, within: Record<string, string> = {}): void {
  const names = Object.keys({ ...request.outputs, ...request.inputs });
  void new Program(request).shader(names.map((name) => within[name] ?? name)).compileAhead();
}

/** A kernel with one loop. Its source is given no `carry` when one dispatch will do. */
export interface Looping extends Omit<Launch, "source">, Pick<Staged, "threads"> {
  source(carry: Carry | null): string;
}

export function prepareLooping(request: Looping): Routine {
  if (!needsStages(request.turns)) return prepare({ ...request, source: () => request.source(null) });
  return routineOf(request, { kind: "opaque" }, stagedRun({ ...detached(request), loops: 1 }));
}

export function launchLooping(request: Looping, scalars = NO_SCALARS): void {
  if (request.groups > 0) relaunch(prepareLooping(request), tensorsOf(request), scalars, request.fault);
}
