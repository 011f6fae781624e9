/**
 * The runtime as another language sees it: ops by number, objects by handle, one crossing a call.
 *
 * A reply is a tensor's handle, a boolean, an integer (`i3`), a shape (`s2,3`), or else JSON: `["value", v]`, `["error", type, message]`, or a need
 * of a paused task (`["wait", task]`, `["call", task, lent, tensors]`, `["collect garbage", task]`).
 * `["warn", messages, reply]` wraps any of them.
 */

import { settleAliases } from "../backend/aliases";
import { MustWait } from "../backend/waiting";
import { gpuIfAny } from "../backend/webgpu/device/gpu";
import { choose } from "../dispatch/bind";
import { type Declaration, type Overloads, registry, storagesIn } from "../dispatch/registry";
import { SURFACES, type Surface, snakeCase } from "../dispatch/schema";
import { float } from "../dtype";
import { ArgumentError, TorchError } from "../errors";
import { closeArena, openArena } from "../lifetime";
import { hooksHeldForOneTensor } from "../ops/autograd/graph";
import { unpin } from "../ops/transfer/sharing";
import { activity } from "../profiler";
import { type Need, patiently, retry, type Task, tryOnce, waitFor } from "../task";
import { Tensor } from "../tensor";
import { warnings } from "../warnings";
import { type Runner, runnerFor } from "./conventions";
import { Decoder } from "./decode";
import { encode } from "./encode";
import { applyOptions, inferDtype } from "./options";
import { handleFor, Lent, releaseHandle, returned } from "./table";
import { type SetAside, Turns } from "./turns";

type Reply = number | boolean | string | null;

interface KnownOp {
  name: string;
  overloads: Overloads;
  receivers: number;
  /** One for each overload. */
  runners: Runner[];
}

interface Paused {
  task: Task<Reply>;
  need: Need;
  /** How the awaited promise ended. */
  outcome?: PromiseSettledResult<unknown>;
}

function failure(error: unknown): string {
  if (error instanceof TorchError) return JSON.stringify(["error", error.name, error.message]);
  console.error(error);
  return JSON.stringify(["error", "RuntimeError", `internal error in borch.ts: ${error}`]);
}

/** An op may have filled its result in place, which is no write that the user made. */
function asNew(result: Tensor): Tensor {
  if (result.refs === 1 && result.storage.refs === 1) result.storage.writes = 0;
  return result;
}

function success({ schema }: Declaration, result: unknown, call: Decoder): Reply {
  if (result instanceof Tensor) return -call.handleOf(result) || handleFor(asNew(result));
  if (result === undefined || result === null) return null;
  if (typeof result === "boolean") return result;
  if (schema.returns === "int") return `i${result}`;
  if (schema.returns === "Size") return `s${result}`;
  const name = (schema.surfaces[0] === "linalg" ? "linalg_" : "") + snakeCase(schema.name);
  const value = schema.returns === "float" ? float(result as number) : result;
  return `["value",${encode(value, (object) => call.handleOf(object))},"${schema.returns}","${name}"]`;
}

export class Bridge {
  private readonly ops: KnownOp[] = [];
  private readonly paused = new Map<number, Paused>();
  /** A set, so that an op that is tried again warns once. */
  private readonly warned = new Set<string>();
  private readonly turns = new Turns();
  private tasks = 0;

  /** `heap` gives the caller's memory, in which its buffers lie. */
  constructor(private readonly heap: () => ArrayBufferLike) {
    warnings.report = (message) => void this.warned.add(message);
  }

  /** The op's number and declarations, or the surfaces that do have the name. */
  lookUp = (surface: Surface, name: string): string => {
    const overloads = registry[surface].get(name);
    if (!overloads)
      return JSON.stringify({ elsewhere: SURFACES.filter((other) => registry[other].has(name)) });
    const declarations = overloads.map(({ schema, doc }) => ({ ...schema, doc }));
    const receivers = surface === "Tensor" ? 1 : 0;
    const known = { name, overloads, receivers, runners: overloads.map(runnerFor) };
    return JSON.stringify({ number: this.ops.push(known) - 1, declarations });
  };

  /** Each name on the surface, with its operator if it has one. */
  list = (surface: Surface): string =>
    JSON.stringify(
      Object.fromEntries([...registry[surface]].map(([name, [first]]) => [name, first.operator ?? null])),
    );

  call = (op: number, tags: string, ...values: unknown[]): Reply =>
    this.withWarnings(this.start(op, tags, values));

  /** As `call`, for more values than the stack has room for. */
  callWithList = (op: number, tags: string, values: unknown[]): Reply =>
    this.withWarnings(this.start(op, tags, values));

  /** Lets go of what a reply holds, when the caller will not read it. */
  discard = (reply: Reply): void => {
    if (typeof reply === "number" && reply > 0) releaseHandle(reply);
    const task = /^\["(?:wait|call|collect garbage)",(\d+)/.exec(String(reply))?.[1];
    if (task) this.abandon(Number(task));
  };

  private withWarnings(reply: Reply): Reply {
    if (this.warned.size === 0) return reply;
    const messages = [...this.warned];
    this.warned.clear();
    return JSON.stringify(["warn", messages, reply]);
  }

  private start(op: number, tags: string, values: unknown[]): Reply {
    const known = this.ops[op];
    this.turns.begin();
    const mark = openArena();
    activity.enter(known.name);
    try {
      const call = new Decoder(tags, values, this.heap, known.receivers);
      const attempt = (): Reply | Task<Reply> => this.attempt(known, call);
      const congestion = gpuIfAny()?.stream.congestion();
      const outcome = congestion ? null : tryOnce(attempt, true, false);
      if (!congestion && (outcome === null || typeof outcome !== "object")) return outcome;
      return this.advance(this.tasks++, this.persevere(congestion, outcome, attempt, call), (task) =>
        task.next(),
      );
    } catch (error) {
      return failure(error);
    } finally {
      activity.leave();
      closeArena(mark, null);
    }
  }

  /** Calls `wake(task)` once the task's wait is over. */
  whenReady = (task: number, wake: (task: number) => void): void => {
    const paused = this.paused.get(task) as Paused & { need: { kind: "wait" } };
    void Promise.allSettled([paused.need.ready]).then(([outcome]) => {
      paused.outcome = outcome;
      wake(task);
    });
  };

  /** Goes on with a paused task. The arguments are what its callback returned. */
  resume = (id: number, tags: string, ...values: unknown[]): Reply => {
    const { task, outcome } = this.paused.get(id) as Paused;
    const mark = openArena();
    try {
      const answer =
        outcome?.status === "fulfilled" ? outcome.value : new Decoder(tags, values, this.heap).positional;
      const reply = this.advance(id, task, () =>
        outcome?.status === "rejected" ? task.throw(outcome.reason) : task.next(answer),
      );
      return this.withWarnings(reply);
    } catch (error) {
      this.abandon(id);
      return failure(error);
    } finally {
      closeArena(mark, null);
    }
  };

  abandon = (id: number): void => {
    this.paused.get(id)?.task.return(null);
    this.paused.delete(id);
  };

  /** True when lent objects are waiting in `takeReturned`. */
  release = (handle: number): boolean => {
    releaseHandle(handle);
    return returned.length > 0;
  };

  takeReturned = (): string => JSON.stringify(returned.splice(0));

  // Finalisers and the collector call these two, so they are no ops, which may have to wait.
  heldForOneTensor = (): string => JSON.stringify(hooksHeldForOneTensor(Lent.all()).map(({ id }) => id));
  unpin = (owner: number, stays: boolean): void => unpin(Lent.of(owner), stays);

  /** The caller brackets each wait with these, during which other tasks of its own may run. */
  setModesAside = (): SetAside => this.turns.setAside();
  takeUpModes = (modes: SetAside): void => this.turns.takeUp(modes);

  private attempt({ name, overloads, runners }: KnownOp, call: Decoder): Reply | Task<Reply> {
    // NumPy passes it to methods, and by this refusal learns that it has no array before it.
    if (call.receivers && call.keywords && "out" in call.keywords)
      throw new ArgumentError(`${snakeCase(name)}() got an unexpected keyword argument 'out'`);
    if (call.keywords) inferDtype(overloads[0], call.keywords);
    const [declaration, args] = choose(name, overloads, call.positional, call.keywords, call);
    const runner = runners[overloads.indexOf(declaration)] ?? runnerFor(declaration);
    const result = runner(declaration, args);
    if (declaration.isTask) return this.finish(declaration, result as Task<unknown>, call);
    return success(
      declaration,
      call.keywords ? applyOptions(result, call.keywords, declaration, args) : result,
      call,
    );
  }

  private *finish(declaration: Declaration, task: Task<unknown>, call: Decoder): Task<Reply> {
    const result = yield* task;
    settleAliases();
    return success(declaration, result, call);
  }

  private *persevere(
    congestion: Promise<unknown> | null | undefined,
    first: MustWait | Reply | Task<Reply>,
    attempt: () => Reply | Task<Reply>,
    { positional, keywords }: Decoder,
  ): Task<Reply> {
    const inputs = () => storagesIn([positional, keywords]);
    if (congestion) yield* waitFor(congestion);
    let outcome = congestion ? yield* patiently(attempt, inputs) : first;
    if (outcome instanceof MustWait) outcome = yield* retry(outcome, attempt, inputs);
    return outcome !== null && typeof outcome === "object" ? yield* outcome : outcome;
  }

  private advance(
    id: number,
    task: Task<Reply>,
    step: (task: Task<Reply>) => IteratorResult<Need, Reply>,
  ): Reply {
    const { done, value } = step(task);
    if (done) {
      this.paused.delete(id);
      return value;
    }
    this.paused.set(id, { task, need: value });
    return encode(
      value.kind === "call" ? ["call", id, value.callback, value.tensors] : [value.kind, id],
      () => 0,
    );
  }
}
