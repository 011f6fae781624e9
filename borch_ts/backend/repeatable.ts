/** Work that reads values on the CPU, in a form that a replay can do again on other storages. */

import { trace } from "../trace";
import type { Storage, Strided } from "./storage";

type Operand = { -readonly [Field in keyof Strided]: Strided[Field] };

const hasStorage = (value: unknown): value is Strided =>
  typeof value === "object" && value !== null && "storage" in value;

interface Repeat {
  readonly operands: readonly Operand[];
  readonly run: () => void;
}

function repeat({ operands, run }: Repeat, storages: readonly Storage[]): void {
  for (let i = 0; i < operands.length; i++) operands[i].storage = storages[i];
  run();
}

/**
 * Does `run(prepare(request))`, of which a replay repeats only `run`. It sees the tensors of that replay
 * in place of those among the request's fields and lists, and must use no others.
 */
export function repeatable<Request extends object, Prepared>(
  request: Request,
  prepare: (request: Request) => Prepared,
  run: (prepared: Prepared) => void,
): void {
  if (trace.current) traced(request, prepare, run);
  else run(prepare(request));
}

const traced: typeof repeatable = (request, prepare, run) => {
  const operands: Operand[] = [];
  const detach = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(detach);
    if (!hasStorage(value)) return value;
    const { storage, dtype, shape, strides, offset } = value;
    return operands[operands.push({ storage, dtype, shape, strides, offset }) - 1];
  };
  const copy = Object.fromEntries(Object.entries(request).map(([name, value]) => [name, detach(value)]));
  const data = { operands, run: run.bind(null, prepare(copy as typeof request)) };
  const storages = operands.map(({ storage }) => storage);
  if (trace.current) trace.current.step(repeat, data, storages);
  else data.run();
};

/** For a `run` that takes the request as it is. */
export const unprepared = <Request>(request: Request): Request => request;
