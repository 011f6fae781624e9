/**
 * Declares ops: `op(schema, doc, options).kind(definition)`. The typed function, the method, the
 * in-place twin, the Python signature and the reference entry all come from that one declaration.
 */

import { noGrad } from "../autograd/mode";
import { checkNotInference, checkWritable, linkView } from "../autograd/views";
import type { Storage } from "../backend/storage";
import type { DType } from "../dtype";
import type { Geometry } from "../shape";
import { drive, type Task } from "../task";
import { Tensor } from "../tensor";
import { spoil } from "../trace";
import { Callee } from "./call";
import type { Convention } from "./conventions";
import { callNow, register } from "./javascript";
import type { Rewording } from "./mismatch";
import { type Pointwise, PointwiseOp } from "./pointwise";
import { type Differentiation, type GradFn, isRecording, nodeName, type Rules, record } from "./record";
import type { Declaration, OutRules } from "./registry";
import { parsePlace, parseSchema, type Schema } from "./schema";
import type { Arguments, Op, Result } from "./types";
import { checkResultFits, overwrite } from "./write";

export { compute, computeAll, differentiable, Position } from "./compute";
export { notImplementedFor } from "./pointwise";
export { isRecording } from "./record";
export type { Operand } from "./types";

interface Options {
  /** More places for the same op: `"absolute"` (function and method), `"F.relu"`, `"special.expit"`. */
  also?: string[];
  /** Python's name for its operator, without underscores. It gets the reflected and in-place forms too. */
  operator?: string;
  rewording?: Rewording;
  out?: OutRules;
  /** What PyTorch does when the user calls this op, and not when another op does. The twin has none. */
  convention?: Convention;
  /** Whether some of its tensors may be on the meta device and others not. */
  crossesDevices?: boolean;
}

type Forward<S> = (...args: Arguments<S>) => Result<S>;
type Window = Geometry & { dtype?: DType; storage?: Storage };
type Run = (args: unknown[]) => unknown;

const spread =
  (body: unknown): Run =>
  (args) =>
    (body as (...args: unknown[]) => unknown)(...args);

/** The in-place twin of any op: compute aside, then copy in. */
function copyingTwin(body: Run): Run {
  return (args) => {
    const target = args[0] as Tensor;
    const recording = isRecording(args);
    const source = recording ? target.clone() : target;
    const result = body(args.map((arg) => (arg === target ? source : arg))) as Tensor;
    if (result === source) return target;
    checkResultFits(target, result.shape, result.dtype);
    target.copy_(result);
    if (recording && !target.base && target.gradFn && result.gradFn) target.gradFn.name = result.gradFn.name;
    return target;
  };
}

/** The twin of a view op changes the tensor's own geometry. */
function reshapingTwin(body: Run): Run {
  return (args) => {
    const target = args[0] as Tensor;
    const recording = isRecording([target]);
    checkNotInference(target);
    if (recording) checkWritable(target);
    const view = body(args) as Tensor;
    if (recording) target.origin = view.origin;
    target.repoint(view);
    target.version.writes++;
    if (target.historyVersion >= 0) target.historyVersion = target.version.writes;
    return target;
  };
}

/** Only `F.relu` and its kin take `inplace`, and as their last argument: `torch.relu` and `relu_` do not. */
function fixInplace(declaration: Declaration, inplace: boolean): Declaration {
  const { schema, body } = declaration;
  if (!takesInplace(schema)) return declaration;
  return {
    ...declaration,
    schema: { ...schema, parameters: schema.parameters.slice(0, -1) },
    body: (args) => body([...args, inplace]),
  };
}

const neverReplayed =
  (body: Run): Run =>
  (args) => {
    spoil();
    return body(args);
  };

const takesInplace = ({ parameters }: Schema): boolean => parameters.at(-1)?.name === "inplace";

class Builder<S extends string> {
  private readonly schema: Schema;

  constructor(
    private readonly text: S,
    private readonly doc: string,
    private readonly options: Options,
    private readonly isUsers: boolean,
  ) {
    this.schema = parseSchema(text);
  }

  /** Made of other ops, and so differentiable as they are. `gradFn` renames the last node. */
  composite(forward: Forward<S>, gradFn?: GradFn<S>): Op<S> {
    const plain = spread(forward);
    const renaming: Run = (args) => {
      const result = plain(args);
      const first = Array.isArray(result) ? result[0] : result;
      const node = first instanceof Tensor && !args.includes(first) ? first.gradFn : null;
      if (node) node.name = nodeName(this.schema, { gradFn } as Rules, args);
      return result;
    };
    const body = gradFn ? renaming : plain;
    return this.declare(body, copyingTwin(body));
  }

  /** `forward` runs unrecorded and returns new tensors; the derivatives are written in ops. */
  primitive(definition: Differentiation<S> & { forward: Forward<S> }): Op<S> {
    const [forward, rules] = [spread(definition.forward), definition as Rules];
    const body: Run = (args) => {
      if (!isRecording(args)) return forward(args);
      const result = noGrad(() => forward(args)) as Tensor | Tensor[];
      const outputs = Array.isArray(result)
        ? result.map((output) => fresh(output, args))
        : fresh(result, args);
      if (rules.derivative || rules.backward) record(this.schema, rules, args, outputs);
      return outputs;
    };
    return this.declare(body, copyingTwin(body));
  }

  /** A formula applied to each element of the broadcast arguments. */
  pointwise(definition: Pointwise<S>): Op<S> {
    const op = new PointwiseOp(this.schema, definition);
    return this.declare(
      (args) => op.apply(args),
      (args) => op.applyInPlace(args),
    );
  }

  /** Shows its first argument's storage under the geometry, or each of the geometries, that it computes. */
  view(definition: Differentiation<S> & { geometry(...args: Arguments<S>): Window | Window[] }): Op<S> {
    const geometryOf = spread(definition.geometry);
    const body: Run = (args) => {
      const open = (window: Window): Tensor => {
        const view = (args[0] as Tensor).over(window, window.dtype, window.storage);
        linkView(view, args[0] as Tensor);
        return view;
      };
      const windows = geometryOf(args) as Window | Window[];
      const views = Array.isArray(windows) ? windows.map(open) : open(windows);
      if (isRecording(args)) record(this.schema, definition as Rules, args, views);
      return views;
    };
    return this.declare(body, reshapingTwin(body));
  }

  /** Overwrites its first argument and returns it. `write` runs unrecorded. */
  inPlace(definition: Differentiation<S> & { write(...args: Arguments<S>): void }): Op<S> {
    const write = spread(definition.write);
    return this.declare((args) => overwrite(this.schema, definition as Rules, args, write));
  }

  /** May pause for its driver. JavaScript gets a promise only if it does. */
  task(steps: (...args: Arguments<S>) => Task<Result<S>>): Op<S> {
    return this.declare(spread(steps), undefined, true);
  }

  private declare(ownBody: Run, ownTwin?: Run, isTask?: boolean): Op<S> {
    const { schema, doc, options, isUsers } = this;
    const body = isUsers ? neverReplayed(ownBody) : ownBody;
    const twin = ownTwin && isUsers ? neverReplayed(ownTwin) : ownTwin;
    const chosen: Run =
      twin && takesInplace(schema) ? (args) => (args.at(-1) ? twin(args) : body(args)) : body;
    const { operator, rewording, out, convention, crossesDevices } = options;
    const declaration: Declaration = {
      schema,
      doc,
      operator,
      rewording,
      out,
      convention,
      crossesDevices,
      body: chosen,
      isTask,
    };
    const places = [schema, ...(options.also ?? []).map(parsePlace)];
    const outsideF = fixInplace(declaration, false);
    for (const { surfaces, name } of places)
      for (const surface of surfaces) register(surface, name, surface === "F" ? declaration : outsideF);
    if (schema.hasTwin && twin) {
      const inPlace = fixInplace(
        {
          schema: { ...schema, name: `${schema.name}_`, hasTwin: false },
          doc: `${doc} In place.`,
          operator: operator && `i${operator}`,
          body: twin,
        },
        true,
      );
      declaration.twin = inPlace;
      for (const { surfaces, name } of places) {
        for (const surface of surfaces) if (TWINNED.includes(surface)) register(surface, `${name}_`, inPlace);
      }
    }
    const callee = new Callee(schema.name, [declaration]);
    const direct = (...given: unknown[]) => callNow(callee, given);
    const call = isTask ? (...given: unknown[]) => drive(direct(...given) as Task<unknown>) : direct;
    return Object.assign(call, { schema: this.text, declaration }) as unknown as Op<S>;
  }
}

const TWINNED = ["torch", "Tensor", "F", "runtime"];

/** An output that autograd may give a history of its own. */
function fresh(output: Tensor, args: unknown[]): Tensor {
  if (args.includes(output)) return noGrad(() => output.clone());
  return output.base ? output.over(output) : output;
}

export function op<const S extends string>(schema: S, doc: string, options: Options = {}): Builder<S> {
  return new Builder(schema, doc, options, false);
}

/** As `op`, for users. Their code may read or change anything, so it runs on every call. */
export function userOp<const S extends string>(schema: S, doc: string, options: Options = {}): Builder<S> {
  return new Builder(schema, doc, options, true);
}

/** Gives `target` and its twin a definition for complex arguments, in terms of ops on real views. */
export function forComplex<S extends string>(target: Op<S>, forward: Forward<S>): void {
  const { declaration } = target;
  declaration.complex = spread(forward);
  if (declaration.twin) declaration.twin.complex = copyingTwin(declaration.complex);
}
