/** The runtime as Python sees it: ops by number, objects by handle, one crossing a call. */

import { settleAliases } from "../backend/aliases";
import { MustWait } from "../backend/waiting";
import { gpuIfAny } from "../backend/webgpu/device/gpu";
import { Callee } from "../dispatch/call";
import { type Declaration, registry, storagesIn } from "../dispatch/registry";
import { SURFACES, type Surface, snakeCase } from "../dispatch/schema";
import { ArgumentError, TorchError } from "../errors";
import { closeArena, openArena, ownedCount } from "../lifetime";
import { hooksHeldForOneTensor } from "../ops/autograd/graph";
import { unpin } from "../ops/transfer/sharing";
import { activity } from "../profiler";
import { submitted } from "../schedule/queue";
import type { Shape } from "../shape";
import { type Need, nested, patiently, retry, type Task, tryOnce, waitFor } from "../task";
import { Tensor } from "../tensor";
import { warnings } from "../warnings";
import { Extension } from "./cpython/extension";
import { type CPython, Interpreter } from "./cpython/interpreter";
import type { Call } from "./cpython/reader";
import { type Reply, Writer, Written } from "./cpython/writer";
import { isQuery, plainQuery } from "./queries";
import { Sleepers } from "./sleepers";
import { Lent, releaseHandle, returned } from "./table";
import { type SetAside, Turns } from "./turns";

interface KnownOp {
  callee: Callee;
  receivers: number;
  /**
   * Only an op that gives the GPU work waits for room in its queue. Stop or a bad index can end that wait, and a call
   * that restores a mode or a generator must not be lost to them. A task may submit after a pause, so it always waits.
   */
  waitsForRoom: boolean;
}

interface Paused {
  task: Task<Reply>;
  need: Need;
  /** How the awaited promise ended. */
  outcome?: PromiseSettledResult<unknown>;
}

export class Bridge {
  private readonly ops: KnownOp[] = [];
  private readonly paused = new Map<number, Paused>();
  /** A set, so that an op that is tried again warns once. */
  private readonly warned = new Set<string>();
  private readonly turns = new Turns();
  private readonly sleepers = new Sleepers(this.turns);
  private readonly python: Interpreter;
  private readonly writer: Writer;
  private tasks = 0;
  /** Where the arena of the running call begins. */
  private mark = 0;

  constructor(api: CPython) {
    this.python = new Interpreter(api);
    this.writer = new Writer(this.python);
    warnings.report = (message) => void this.warned.add(message);
  }

  /** The op's number and declarations, or the surfaces that do have the name. */
  lookUp = (surface: Surface, name: string): string => {
    const overloads = registry[surface].get(name);
    if (!overloads)
      return JSON.stringify({ elsewhere: SURFACES.filter((other) => registry[other].has(name)) });
    const declarations = overloads.map(({ schema, doc }) => ({ ...schema, doc }));
    const receivers = surface === "Tensor" ? 1 : 0;
    const waitsForRoom = overloads.some(({ isTask }) => isTask);
    const known = { callee: new Callee(name, overloads), receivers, waitsForRoom };
    return JSON.stringify({ number: this.ops.push(known) - 1, declarations });
  };

  /** Each name on the surface, with its operator if it has one. */
  list = (surface: Surface): string =>
    JSON.stringify(
      Object.fromEntries([...registry[surface]].map(([name, [first]]) => [name, first.operator ?? null])),
    );

  /** Only this writes to Python's memory, and not before `torch` is imported. It takes the `id()`s of three objects. */
  install = (...objects: number[]): Extension =>
    new Extension(
      this.python,
      this.writer,
      {
        receiversOf: (op) => this.ops[op].receivers,
        starterOf: (op) => this.starterOf(this.ops[op]),
        resume: (task, answer) => this.resume(task, answer),
        beginWait: (task) => this.beginWait(task),
        endWait: (task) => this.sleepers.end(task),
        failure: (error) => this.failure(error),
      },
      objects,
    );

  private starterOf(known: KnownOp): (call: Call) => Reply {
    const start = (call: Call): Reply => this.withWarnings(this.start(known, call));
    if (!isQuery(known.callee.overloads)) return start;
    return (call) => {
      const query = plainQuery(known.callee.overloads, call);
      try {
        return query ? this.success(query, query.body(call.positional), call) : start(call);
      } catch (error) {
        return this.failure(error);
      }
    };
  }

  private openArena(): number {
    this.mark = openArena();
    return this.mark;
  }

  private withWarnings(reply: Reply): Reply {
    if (this.warned.size === 0) return reply;
    const messages = [...this.warned];
    this.warned.clear();
    return this.writer.message("warn", messages, new Written(this.writer.asMessage(reply)));
  }

  private start(known: KnownOp, call: Call): Reply {
    this.turns.begin();
    const mark = this.openArena();
    const submittedBefore = submitted.count;
    activity.enter(known.callee.name);
    try {
      const attempt = (): Reply | Task<Reply> => this.attempt(known, call);
      const congestion = known.waitsForRoom ? gpuIfAny()?.stream.congestion() : null;
      const outcome = congestion ? 0 : tryOnce(attempt, true, false);
      if (!congestion && typeof outcome === "number") return outcome;
      return this.advance(this.tasks++, this.persevere(congestion, outcome, attempt, call), (task) =>
        task.next(),
      );
    } catch (error) {
      return this.failure(error);
    } finally {
      if (submitted.count > submittedBefore) known.waitsForRoom = true;
      activity.leave();
      closeArena(mark, null);
    }
  }

  private beginWait(task: number): Promise<void> {
    const paused = this.paused.get(task) as Paused & { need: { kind: "wait" } };
    const over = paused.need.ready.then(
      (value) => (paused.outcome = { status: "fulfilled", value }),
      (reason) => (paused.outcome = { status: "rejected", reason }),
    );
    return this.sleepers.begin(task, over);
  }

  interruptWaits = (): boolean => this.sleepers.interrupt();

  /** Goes on with a paused task. `readAnswer` gives what its callback returned. */
  private resume(id: number, readAnswer: () => unknown[]): Reply {
    const { task, outcome } = this.paused.get(id) as Paused;
    const mark = this.openArena();
    try {
      const answer = outcome?.status === "fulfilled" ? outcome.value : readAnswer();
      const reply = this.advance(id, task, () =>
        outcome?.status === "rejected" ? task.throw(outcome.reason) : task.next(answer),
      );
      return this.withWarnings(reply);
    } catch (error) {
      this.abandon(id);
      return this.failure(error);
    } finally {
      closeArena(mark, null);
    }
  }

  abandon = (id: number): void => {
    this.paused.get(id)?.task.return(0);
    this.paused.delete(id);
  };

  release = (handle: number): void => releaseHandle(handle);

  takeReturned = (): string => JSON.stringify(returned.splice(0));

  // Finalisers and the collector call these two, so they are no ops, which may have to wait.
  heldForOneTensor = (): string => JSON.stringify(hooksHeldForOneTensor(Lent.all()).map(({ id }) => id));
  unpin = (owner: number, stays: boolean): void => unpin(Lent.of(owner), stays);

  /** The caller brackets each wait with these, during which other tasks of its own may run. */
  setModesAside = (): SetAside => this.turns.setAside();
  takeUpModes = (modes: SetAside): void => this.turns.takeUp(modes);

  private attempt({ callee }: KnownOp, call: Call): Reply | Task<Reply> {
    // NumPy passes it to methods, and by this refusal learns that it has no array before it.
    if (call.receivers && call.keywords && "out" in call.keywords)
      throw new ArgumentError(`${snakeCase(callee.name)}() got an unexpected keyword argument 'out'`);
    const result = callee.call(call.positional, call.keywords, call);
    const { chosen } = callee;
    return chosen.isTask
      ? this.finish(chosen, result as Task<unknown>, call)
      : this.success(chosen, result, call);
  }

  private *finish(declaration: Declaration, task: Task<unknown>, call: Call): Task<Reply> {
    const result = yield* task;
    settleAliases();
    return this.success(declaration, result, call);
  }

  private *persevere(
    congestion: Promise<unknown> | null | undefined,
    first: MustWait | Reply | Task<Reply>,
    attempt: () => Reply | Task<Reply>,
    { positional, keywords }: Call,
  ): Task<Reply> {
    const inputs = () => storagesIn([positional, keywords]);
    if (congestion) yield* waitFor(congestion);
    let outcome = congestion ? yield* patiently(attempt, inputs) : first;
    if (outcome instanceof MustWait) outcome = yield* retry(outcome, attempt, inputs);
    return typeof outcome === "number" ? outcome : yield* outcome;
  }

  private advance(
    id: number,
    task: Task<Reply>,
    step: (task: Task<Reply>) => IteratorResult<Need, Reply>,
  ): Reply {
    const { done, value } = nested(() => step(task));
    if (done) {
      this.paused.delete(id);
      return value;
    }
    this.paused.set(id, { task, need: value });
    if (value.kind === "call") return this.writer.message("call", id, value.callback, value.tensors);
    return this.writer.message(value.kind, id);
  }

  private success({ schema }: Declaration, result: unknown, call: Call): Reply {
    const { writer } = this;
    if (result instanceof Tensor) {
      // Only the arena holds a new tensor. An op may have filled it in place, which is no write that the user made.
      const isNew = result.refs === 1 && ownedCount() > this.mark && !call.handleOf(result);
      if (isNew && result.storage.refs === 1) result.storage.writes = 0;
      return writer.holder(result, call);
    }
    if (result === undefined || result === null) return writer.none;
    const { returns } = schema;
    if (returns === "Size") return writer.size(result as Shape);
    if (returns === "dtype" || returns === "device") return writer.constant(result as string);
    if (returns === "float" && typeof result === "number") return writer.float(result);
    const value = writer.value(result, call);
    if (returns[0] !== "(") return value;
    const name = (schema.surfaces[0] === "linalg" ? "linalg_" : "") + snakeCase(schema.name);
    return writer.message("named", new Written(value), name, returns);
  }

  private failure(error: unknown): Reply {
    if (error instanceof TorchError) return this.writer.message("error", error.name, error.message);
    console.error(error);
    return this.writer.message("error", "RuntimeError", `internal error in borch.ts: ${error}`);
  }
}
