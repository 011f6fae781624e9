/** Connectionist temporal classification. Its recurrence over time runs on the CPU. */

import { gradMode } from "../../autograd/mode";
import { notImplementedFor, op } from "../../dispatch";
import { isFloating, isIntegral } from "../../dtype";
import { NotImplementedError, RuntimeError } from "../../errors";
import { range } from "../../shape";
import { Tensor } from "../../tensor";
import { fromValues, hostValues } from "../transfer/values";
import { reduceLosses, reductionOf } from "./reduction";

const logAdd = (a: number, b: number): number =>
  a === -Infinity ? b : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));

/** For each frame and each state, the log-probability of all alignments that end there. */
function prefixes(
  states: number[],
  frames: number,
  score: (frame: number, label: number) => number,
): number[][] {
  const table: number[][] = [];
  for (let frame = 0; frame < frames; frame++) {
    const before = table[frame - 1];
    table[frame] = states.map((label, state) => {
      if (!before) return state < 2 ? score(frame, label) : -Infinity;
      const skipped = state >= 2 && states[state - 2] !== label ? before[state - 2] : -Infinity;
      return logAdd(logAdd(before[state], before[state - 1] ?? -Infinity), skipped) + score(frame, label);
    });
  }
  return table;
}

function lengthsOf(name: string, given: unknown, batch: number, most: number): number[] {
  if (given instanceof Tensor && !isIntegral(given.dtype)) throw new RuntimeError(`${name} must be integral`);
  const lengths = Array.from<unknown, number>(
    given instanceof Tensor ? hostValues(given) : [given].flat(),
    Number,
  );
  if (lengths.length !== batch) throw new RuntimeError(`${name} must be of size batch_size`);
  const odd = lengths.find((length) => !(Number.isInteger(length) && length >= 0 && length <= most));
  if (odd === undefined) return lengths;
  throw new RuntimeError(
    `Expected ${name} to have value at most ${most} and at least 0, but got value ${odd}`,
  );
}

/** Each sample's labels, from rows that are padded or from one vector that holds them end to end. */
function labelsOf(targets: Tensor, given: unknown, batch: number, classes: number): number[][] {
  const width = targets.shape.at(-1) ?? 0;
  const all = Array.from<unknown, number>(hostValues(targets), Number);
  let end = 0;
  return lengthsOf("target_lengths", given, batch, width).map((length, sample) => {
    const start = targets.rank === 2 ? sample * width : end;
    end = start + length;
    const labels = all.slice(start, end);
    if (labels.length < length) throw new RuntimeError("targets is shorter than target_lengths says");
    if (labels.some((label) => label < 0 || label >= classes))
      throw new RuntimeError("targets must be in label range");
    return labels;
  });
}

const withSlopes = op(
  "runtime.ctcLosses(log_probs: Tensor, losses: Tensor, slopes: Tensor)",
  "`losses`, as a function of `log_probs` whose derivative is `slopes`.",
).primitive({
  forward: (_, losses) => losses,
  gradFn: "CtcLossBackward0",
  saves: ["slopes"],
  derivative: {
    log_probs(grad, { slopes }) {
      if (gradMode.enabled) throw new NotImplementedError("ctc_loss has no second derivative");
      return slopes.mul(grad.unsqueeze(1));
    },
  },
});

function sampleLosses(
  input: Tensor,
  targets: number[][],
  lengths: number[],
  blank: number,
  zeroInfinity: boolean,
): Tensor {
  const [, batch, classes] = input.shape;
  const scores = hostValues(input) as ArrayLike<number>;
  const slopes = new Float64Array(scores.length);
  const losses = targets.map((labels, sample) => {
    const frames = lengths[sample];
    const place = (frame: number, label: number): number => (frame * batch + sample) * classes + label;
    const states = [blank, ...labels.flatMap((label) => [label, blank])];
    const ahead = prefixes(states, frames, (frame, label) => scores[place(frame, label)]);
    const last = ahead.at(-1) ?? [labels.length === 0 ? 0 : -Infinity];
    const loss = -last.slice(-2).reduce(logAdd);
    if (loss === Infinity && zeroInfinity) return 0;
    if (!input.requiresGrad) return loss;
    const behind = prefixes(
      states.toReversed(),
      frames,
      (frame, label) => scores[place(frames - 1 - frame, label)],
    );
    for (let frame = 0; frame < frames; frame++) {
      const through = new Array<number>(classes).fill(-Infinity);
      states.forEach((label, state) => {
        const both = ahead[frame][state] + behind[frames - 1 - frame][states.length - 1 - state];
        through[label] = logAdd(through[label], both);
      });
      // As in PyTorch, this is the derivative for scores that are yet to be normalised.
      for (const label of range(classes)) {
        const score = scores[place(frame, label)];
        slopes[place(frame, label)] = Math.exp(score) - Math.exp(through[label] + loss - score);
      }
    }
    return loss;
  });
  return withSlopes(
    input,
    fromValues(losses, [batch], input.dtype),
    fromValues(slopes, input.shape, input.dtype),
  );
}

export const ctcLoss = op(
  "F.ctcLoss(log_probs: Tensor, targets: Tensor, input_lengths: any, target_lengths: any, blank: int = 0, reduction: str = 'mean', zero_infinity: bool = False) -> Promise<Tensor>",
  "The negated log-probability of all alignments of each target sequence with its frames.",
).composite((logProbs, targets, inputLengths, targetLengths, blank, reduction, zeroInfinity) => {
  const how = reductionOf(reduction);
  if (!isFloating(logProbs.dtype)) throw notImplementedFor("ctc_loss_cpu", logProbs.dtype);
  const input = logProbs.rank === 2 ? logProbs.unsqueeze(1) : logProbs;
  if (input.rank !== 3) throw new RuntimeError(`log_probs must be 2-D or 3-D, but it is ${input.rank}-D`);
  const [frames, batch, classes] = input.shape;
  if (blank < 0 || blank >= classes) throw new RuntimeError("blank must be in label range");
  const labels = labelsOf(targets, targetLengths, batch, classes);
  const losses = sampleLosses(
    input,
    labels,
    lengthsOf("input_lengths", inputLengths, batch, frames),
    blank,
    zeroInfinity,
  );
  if (how !== "mean") return reduceLosses(logProbs.rank === 2 ? losses.reshape([]) : losses, how);
  const counts = labels.map(({ length }) => Math.max(length, 1));
  return losses.div(fromValues(counts, [batch], input.dtype)).mean();
});
