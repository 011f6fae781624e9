/** Adds the node for one call of a primitive op to the graph. */

import { inferenceTensors, recordsOps } from "../autograd/mode";
import { type Backward, Edge, type Gradients, layoutOf, Node, SavedAt } from "../autograd/node";
import { checkSavable, Saved } from "../autograd/saved";
import { isIntegral } from "../dtype";
import { NotImplementedError } from "../errors";
import { Tensor } from "../tensor";
import { type Schema, snakeCase } from "./schema";
import type { Arguments, Named, ParameterName } from "./types";

/**
 * What a derivative sees: the arguments by name, and the outputs. A tensor that is not in `saves`
 * has its shape, strides and dtype, but no values.
 */
export type Context<S> = Named<S> & { result: Tensor; results: Tensor[]; grads: Gradients };

/** `resultIndices` is only the integer outputs, which leaves the values free to be changed in place. */
type Savable<S> = readonly (ParameterName<S> | "result" | "resultIndices")[];
export type GradFn<S> = string | ((...args: Arguments<S>) => string);

export interface Differentiation<S> {
  /** PyTorch's name for the node. By default `FooBarBackward0` for `fooBar`. */
  gradFn?: GradFn<S>;
  /** Whose values the derivatives need: one list, or a list for each parameter's derivative. */
  saves?: Savable<S> | { [Name in ParameterName<S>]?: Savable<S> };
  /** Those of which PyTorch saves a view, so that replacing their `.data` later changes no gradient. */
  savedAsViews?(...args: Arguments<S>): readonly ParameterName<S>[];
  /**
   * For each tensor parameter, its gradient from the first output's, which is zeros if only other
   * outputs have one. The engine sums over broadcast dimensions and casts. Null marks a parameter
   * that no gradient flows to; with none for the whole op, nothing is recorded.
   */
  derivative?: {
    [Name in ParameterName<S>]?: ((grad: Tensor, context: Context<S>) => Tensor | Gradients | null) | null;
  };
  /** In place of `derivative`, for gradients that share work: all that are `needed`, by name. */
  backward?(
    grad: Tensor,
    context: Context<S>,
    needed: Record<ParameterName<S>, boolean>,
  ): { [Name in ParameterName<S>]?: Tensor | Gradients | null };
}

type Values = Record<string, unknown>;

/** `Differentiation` with its schema's types forgotten. */
export interface Rules {
  gradFn?: string | ((...args: unknown[]) => string);
  saves?: readonly string[] | Record<string, readonly string[]>;
  savedAsViews?(...args: unknown[]): readonly string[];
  derivative?: Record<string, ((grad: Tensor, context: Values) => unknown) | null>;
  backward?(grad: Tensor, context: Values, needed: Record<string, boolean>): Values;
}

function requiresGrad(value: unknown): boolean {
  return value instanceof Tensor ? value.requiresGrad : Array.isArray(value) && value.some(requiresGrad);
}

export const isRecording = (args: unknown[]): boolean => recordsOps() && args.some(requiresGrad);

export function nodeName({ name }: Schema, { gradFn }: Pick<Rules, "gradFn">, args: unknown[]): string {
  if (gradFn) return typeof gradFn === "string" ? gradFn : gradFn(...args);
  return `${name[0].toUpperCase()}${name.slice(1)}Backward0`;
}

/** The names of the values that this call's derivatives will need. */
export function savedNames(
  { parameters }: Schema,
  { saves = [] }: Rules,
  args: unknown[],
): readonly string[] {
  if (Array.isArray(saves)) return saves;
  const lists = saves as Record<string, readonly string[]>;
  const names: string[] = [];
  for (let i = 0; i < parameters.length; i++) {
    const list = lists[parameters[i].name];
    if (list && requiresGrad(args[i])) names.push(...list);
  }
  return names;
}

function unpack(value: unknown, saved: readonly Saved[]): unknown {
  if (value instanceof SavedAt) return saved[value.place].unpack();
  return Array.isArray(value) ? value.map((item) => unpack(item, saved)) : value;
}

/** `owners` names the parameter of each edge. The function holds no tensor, so the nodes of replays share it. */
function backwardOf(schema: Schema, rules: Rules, owners: readonly string[], noted: Values): Backward {
  return (grads, neededEdges, saved) => {
    const context: Values = { grads };
    for (const name in noted) context[name] = unpack(noted[name], saved);
    const [result] = context.results as Tensor[];
    const grad = grads[0] ?? result.newZeros(result.shape);
    context.result = result;
    context.grad = grad;
    const needed: Record<string, boolean> = {};
    owners.forEach((name, i) => {
      needed[name] ||= neededEdges[i];
    });
    const found = rules.backward?.(grad, context, needed) ?? {};
    return owners.map((name, i) => {
      if (!neededEdges[i]) return null;
      if (!(name in found)) {
        const derivative = rules.derivative?.[name];
        if (!derivative) {
          throw new NotImplementedError(
            `the derivative of ${snakeCase(schema.name)} for '${name}' is not implemented`,
          );
        }
        found[name] = derivative(grad, context);
      }
      const gradient = found[name] as Tensor | Gradients | null;
      return (Array.isArray(gradient) ? gradient[i - owners.indexOf(name)] : gradient) ?? null;
    });
  };
}

/** A call whose arguments have been noted, so that an in-place op may now overwrite one of them. */
export class Recording {
  private readonly edges: (Edge | null)[] = [];
  /** For each edge, the parameter that it belongs to. */
  private readonly owners: string[] = [];
  private readonly saved: Saved[] = [];
  private readonly values: Values = {};
  private readonly keeps: readonly string[];
  private readonly views: readonly string[] | undefined;
  private readonly name: string;

  constructor(
    private readonly schema: Schema,
    private readonly rules: Rules,
    args: unknown[],
  ) {
    this.keeps = savedNames(schema, rules, args);
    this.views = rules.savedAsViews?.(...args);
    this.name = nodeName(schema, rules, args);
    for (let i = 0; inferenceTensors.exist && i < args.length; i++) {
      const arg = args[i];
      if (arg instanceof Tensor && this.keeps.includes(schema.parameters[i].name)) checkSavable(arg);
    }
    schema.parameters.forEach(({ name }, i) => {
      this.values[name] = this.note(name, args[i]);
    });
  }

  /** Builds the node, which the caller must hand to a tensor. */
  finish(outputs: Tensor[]): Node {
    const { saved, values } = this;
    const backward = backwardOf(this.schema, this.rules, this.owners, values);
    const node = new Node(this.name, this.edges, outputs.map(layoutOf), backward);
    const keeps = ({ dtype }: Tensor): boolean =>
      this.keeps.includes("result") || (isIntegral(dtype) && this.keeps.includes("resultIndices"));
    values.results = outputs.map((output, index) =>
      this.save(new Saved(output, isIntegral(output.dtype) ? null : new Edge(node, index), keeps(output))),
    );
    node.noted = values;
    node.saved = saved;
    return node;
  }

  private note(name: string, value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.note(name, item));
    if (!(value instanceof Tensor)) return value;
    const edge = this.rules.derivative?.[name] === null ? null : value.edge;
    this.edges.push(edge);
    this.owners.push(name);
    const saved = new Saved(value, edge, this.keeps.includes(name));
    if (!this.views?.includes(name)) saved.following(value);
    return this.save(saved);
  }

  private save(saved: Saved): SavedAt {
    return new SavedAt(this.saved.push(saved) - 1);
  }
}

/** Gives the fresh outputs in `result` their history. */
export function record(schema: Schema, rules: Rules, args: unknown[], result: Tensor | Tensor[]): void {
  const outputs = Array.isArray(result) ? result : [result];
  if (outputs.every(({ dtype }) => isIntegral(dtype))) return;
  const node = new Recording(schema, rules, args).finish(outputs);
  outputs.forEach((output, index) => {
    if (!isIntegral(output.dtype)) output.origin = new Edge(node, index);
  });
}
