/** The rules that every in-place write obeys. */

import { noGrad } from "../autograd/mode";
import { Edge } from "../autograd/node";
import { checkNotInference, checkWritable, rebaseHistory } from "../autograd/views";
import { canCast, type DType, isIntegral, labelOf } from "../dtype";
import { RuntimeError } from "../errors";
import { isDense, type Shape, sameShape, showShape, span } from "../shape";
import { Tensor } from "../tensor";
import { isRecording, Recording, type Rules, savedNames } from "./record";
import type { Schema } from "./schema";

export function checkResultFits(target: Tensor, shape: Shape, dtype: DType): void {
  if (!canCast(dtype, target.dtype)) {
    throw new RuntimeError(
      `result type ${labelOf(dtype)} can't be cast to the desired output type ${labelOf(target.dtype)}`,
    );
  }
  if (!sameShape(shape, target.shape)) {
    throw new RuntimeError(
      `output with shape ${showShape(target.shape)} doesn't match the broadcast shape ${showShape(shape)}`,
    );
  }
}

export function checkNoRepeats({ shape, strides }: Tensor): void {
  if (!strides.some((stride, dim) => stride === 0 && shape[dim] > 1) || shape.includes(0)) return;
  throw new RuntimeError(
    "unsupported operation: more than one element of the written-to tensor refers to a single memory location. " +
      "Please clone() the tensor before performing the operation.",
  );
}

const sharedMemory = (): Error =>
  new RuntimeError(
    "unsupported operation: some elements of the input tensor and the written-to tensor refer to a single " +
      "memory location. Please clone() the tensor before performing the operation.",
  );

function spansMeet(target: Tensor, source: Tensor): boolean {
  const ends = [source, target].map(({ offset, shape, strides }) => offset + span(shape, strides));
  return ends[0] > target.offset && ends[1] > source.offset && source.count > 0;
}

/** Tensors with gaps may interleave, so PyTorch looks only at those without. */
export function checkNoOverlap(target: Tensor, source: Tensor): void {
  if (source.storage === target.storage && isDense(source) && isDense(target) && spansMeet(target, source))
    throw sharedMemory();
}

export function checkApart(target: Tensor, source: Tensor): void {
  if (source === target) throw sharedMemory();
  checkNoOverlap(target, source);
}

/** `source`, or a copy of it if writing `target` element by element could change it under way. */
function apartFrom(target: Tensor, source: unknown): unknown {
  if (!(source instanceof Tensor) || source.storage !== target.storage) return source;
  const same = source.offset === target.offset && sameShape(source.shape, target.shape);
  if (same && sameShape(source.strides, target.strides)) return source;
  if (!spansMeet(target, source)) return source;
  if (!isDense(source) || !isDense(target)) return source.clone();
  throw sharedMemory();
}

/** Runs `kernel`, which overwrites its first argument, and records it as the op that `rules` describe. */
export function overwrite(
  schema: Schema,
  rules: Rules,
  given: unknown[],
  kernel: (args: unknown[]) => void,
): Tensor {
  const target = given[0] as Tensor;
  checkNotInference(target);
  const args = given.map((arg) => apartFrom(target, arg));
  if (!(rules.derivative || rules.backward) || isIntegral(target.dtype) || !isRecording(args)) {
    if (isRecording([target])) checkWritable(target);
    noGrad(() => kernel(args));
    target.version.writes++;
    return target;
  }
  checkWritable(target);
  // A derivative that needs the old values gets a copy of them.
  const keeps = savedNames(schema, rules, args);
  const noted = args.map((arg, i) =>
    arg === target && keeps.includes(schema.parameters[i].name) ? target.clone() : arg,
  );
  noGrad(() => kernel(args));
  const recording = new Recording(schema, rules, noted);
  target.version.writes++;
  rebaseHistory(target, new Edge(recording.finish([target]), 0));
  return target;
}
