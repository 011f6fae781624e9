/** Samplers of integers, permutations and categories. */

import { compute, op } from "../../dispatch";
import { DTYPES, type DType, isFloating, labelOf, type Scalar, toInt64 } from "../../dtype";
import { ArgumentError, RuntimeError } from "../../errors";
import type { Generator } from "../../generator";
import { Tensor } from "../../tensor";
import { allocateLike } from "../structure/creation";
import { checkScalarFits } from "../structure/overflow";
import { fromValues, hostValues } from "../transfer/values";
import { exponential_ } from "./continuous";
import { drawFrom, fillEach, fillFrom, forgetsItsInput, requireFloating } from "./draw";

const MANTISSA_BITS: Partial<Record<DType, bigint>> = {
  float16: 11n,
  bfloat16: 8n,
  float32: 24n,
  float64: 53n,
};

/** The largest integer up to which `dtype` holds them all. */
function largestWhole(dtype: DType): bigint {
  if (dtype === "bool" || dtype === "uint8") return dtype === "bool" ? 1n : 255n;
  const bits = MANTISSA_BITS[dtype];
  return bits ? 1n << bits : (1n << BigInt(8 * DTYPES[dtype].bytes - 1)) - 1n;
}

/** From this range on, a remainder of 32 random bits would favour the low values. */
const NEEDS_64_BITS = 1n << 28n;

function fillIntegers(target: Tensor, from: Scalar, to: Scalar | null, generator: Generator | null): Tensor {
  const largest = largestWhole(target.dtype);
  if ([from, to].some((bound) => bound !== null && !Number.isInteger(Number(bound))))
    throw new ArgumentError(`random integers need whole bounds, but got ${from} and ${to}`);
  const low = toInt64(from);
  const high = to === null ? largest + 1n : toInt64(to);
  if (low >= high)
    throw new RuntimeError(`random_ expects 'from' to be less than 'to', but got from=${low} >= to=${high}`);
  if (!isFloating(target.dtype)) {
    const lowest = largest === 1n || target.dtype === "uint8" ? 0n : -largest - 1n;
    const outside = low < lowest ? "from" : high - 1n > largest ? "to - 1" : null;
    if (outside) throw new RuntimeError(`${outside} is out of bounds for ${DTYPES[target.dtype].cType}`);
  }
  const source = drawFrom(generator);
  const width = high - low;
  if (width >= NEEDS_64_BITS) return fillEach(target, () => low + (source.uint64() % width));
  const narrowWidth = Number(width);
  return fillEach(target, () => low + BigInt(source.uint32() % narrowWidth));
}

export const randomAny_ = op(
  "Tensor.random_(input: Tensor, *, generator: Generator? = None)",
  "Fills with integers from 0 up to the largest that the dtype holds.",
).inPlace({
  write(input, generator) {
    const [source, width] = [drawFrom(generator), largestWhole(input.dtype) + 1n];
    const wide = DTYPES[input.dtype].bytes === 8;
    fillEach(input, () => (wide ? source.uint64() : BigInt(source.uint32())) % width);
  },
  gradFn: "RandomBackward2",
  derivative: forgetsItsInput,
});

export const randomBelow_ = op(
  "Tensor.random_(input: Tensor, to: Scalar, *, generator: Generator? = None)",
  "Fills with integers in `[0, to)`.",
).composite((input, to, generator) => random_(input, 0, to, generator));

export const random_ = op(
  "Tensor.random_(input: Tensor, from_: Scalar, to: Scalar?, *, generator: Generator? = None)",
  "Fills with integers in `[from, to)`.",
).inPlace({ write: fillIntegers, gradFn: "RandomBackward0", derivative: forgetsItsInput });

export const randint = op(
  "torch.randint(low: Scalar, high: Scalar, size: Size, *, generator: Generator? = None, dtype: dtype? = None, **options)",
  "Integers uniform in `[low, high)`.",
).composite((low, high, size, generator, dtype) =>
  fillIntegers(Tensor.allocate(size, dtype ?? "int64"), low, high, generator),
);

export const randintBelow = op(
  "torch.randint(high: Scalar, size: Size, *, generator: Generator? = None, dtype: dtype? = None, **options)",
  "Integers uniform in `[0, high)`.",
).composite((high, size, generator, dtype) => randint(0, high, size, generator, dtype));

export const randintLike = op(
  "torch.randintLike(input: Tensor, low: Scalar, high: Scalar, *, generator: Generator? = None, dtype: dtype? = None, memory_format: str? = None, **options)",
  "Integers uniform in `[low, high)`, in a tensor like `input`.",
).composite((input, low, high, generator, dtype, format) =>
  fillIntegers(allocateLike(input, dtype, format), low, high, generator),
);

export const randintBelowLike = op(
  "torch.randintLike(input: Tensor, high: Scalar, *, generator: Generator? = None, dtype: dtype? = None, memory_format: str? = None, **options)",
  "Integers uniform in `[0, high)`, in a tensor like `input`.",
).composite((input, high, generator, dtype, format) => randintLike(input, 0, high, generator, dtype, format));

export const randperm = op(
  "torch.randperm(n: int, *, generator: Generator? = None, dtype: dtype? = None, **options)",
  "The integers below `n` in random order.",
).composite((n, generator, dtype) => {
  if (n < 0) throw new RuntimeError(`n must be non-negative, got${n}`);
  if (dtype && !isFloating(dtype)) checkScalarFits(n - 1, dtype);
  else if (dtype && dtype !== "bfloat16" && n - 1 > largestWhole(dtype))
    throw new RuntimeError(
      `n cannot be greater than ${largestWhole(dtype) + 1n} for ${labelOf(dtype)} type.`,
    );
  const source = drawFrom(generator);
  const order = new Int32Array(n).map((_, i) => i);
  for (let i = 0; i < n - 1; i++) {
    const other = i + (source.uint32() % (n - i));
    [order[i], order[other]] = [order[other], order[i]];
  }
  return fromValues(order, [n], dtype ?? "int64");
});

export const bernoulli_ = op(
  "Tensor.bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator? = None)",
  "Fills with ones, each with probability `p`, and zeros.",
).inPlace({
  write(input, p, generator) {
    const source = drawFrom(generator);
    if (p instanceof Tensor) {
      requireFloating("bernoulli_tensor_cpu_p_", p.dtype);
      fillFrom(input, [p], (chance) => {
        if (!(chance >= 0 && chance <= 1))
          throw new RuntimeError("Expected p_in >= 0 && p_in <= 1 to be true, but got false.");
        return (p.dtype === "float64" ? source.float64() : source.float32()) < chance;
      });
      return;
    }
    const chance = Number(p);
    if (!(chance >= 0 && chance <= 1))
      throw new RuntimeError(`bernoulli_ expects p to be in [0, 1], but got p=${p}`);
    fillEach(input, () => source.float64() < chance);
  },
  gradFn: "BernoulliBackward0",
  derivative: { ...forgetsItsInput, p: forgetsItsInput.input },
});

export const bernoulli = op(
  "bernoulli(input: Tensor, p: float? = None, *, generator: Generator? = None) -> Promise<Tensor>",
  "Ones and zeros, with the probabilities of a one in `input`, or else `p`.",
).primitive({
  forward: (input, p, generator) =>
    bernoulli_(allocateLike(input, null, "contiguous_format"), p ?? input, generator),
  derivative: forgetsItsInput,
});

export const geometric_ = op(
  "Tensor.geometric_(input: Tensor, p: float, *, generator: Generator? = None)",
  "Fills with the number of trials up to a first success.",
).inPlace({
  write(input, p, generator) {
    if (!(p > 0 && p < 1)) throw new RuntimeError(`geometric_ expects p to be in (0, 1), but got p=${p}`);
    const source = drawFrom(generator);
    fillEach(input, () => Math.ceil(Math.log(source.float64()) / Math.log1p(-p)));
  },
  gradFn: "GeometricBackward0",
  derivative: forgetsItsInput,
});

const BAD_WEIGHT = "probability tensor contains either `inf`, `nan` or element < 0";
const NO_WEIGHT = "invalid multinomial distribution (sum of probabilities <= 0)";

/** Each category waits an exponential time at its own rate, and the first to arrive are drawn. */
function race(weights: Tensor, count: number, generator: Generator | null): Tensor {
  const waits = exponential_(allocateLike(weights), 1, generator);
  const speeds = compute(
    `bad = weights < 0 || isinf(weights) || isnan(weights) || isnan(amax(weights));
    check(!bad && amax(weights) > 0, bad);
    weights / waits`,
    { weights, waits },
    { dims: [weights.rank - 1], fault: (bad) => new RuntimeError(bad ? BAD_WEIGHT : NO_WEIGHT) },
  );
  return count === 1 ? speeds.argmax(-1, true) : speeds.topk(count)[1];
}

function drawWithReplacement(weights: Tensor, count: number, generator: Generator | null): Tensor {
  const values = hostValues(weights) as Float32Array;
  const source = drawFrom(generator);
  const width = weights.size(-1);
  const cumulative = weights.dtype === "float64" ? new Float64Array(width) : new Float32Array(width);
  const picks: number[] = [];
  for (let start = 0; start < values.length; start += width) {
    values.subarray(start, start + width).forEach((weight, i) => {
      if (weight < 0)
        throw new RuntimeError("invalid multinomial distribution (encountering probability entry < 0)");
      if (!Number.isFinite(weight))
        throw new RuntimeError(
          "invalid multinomial distribution (encountering probability entry = infinity or NaN)",
        );
      cumulative[i] = (i > 0 ? cumulative[i - 1] : 0) + weight;
    });
    const total = cumulative[width - 1];
    if (total <= 0) throw new RuntimeError(NO_WEIGHT);
    for (let i = 0; i < width; i++) cumulative[i] /= total;
    for (let i = 0; i < count; i++) picks.push(firstAtLeast(cumulative, source.float64()));
  }
  return fromValues(picks, weights.shape.with(-1, count), "int64");
}

function firstAtLeast(sorted: ArrayLike<number>, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const multinomial = op(
  "multinomial(input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator? = None) -> Promise<Tensor>",
  "Indices drawn from each row of weights. Only several draws with replacement wait for the GPU.",
  { out: { sameDtype: true } },
).composite((input, count, replacement, generator) => {
  if (input.rank < 1 || input.rank > 2) throw new RuntimeError("prob_dist must be 1 or 2 dim");
  if (!isFloating(input.dtype))
    throw new RuntimeError(
      `multinomial only supports floating-point dtypes for input, got: ${labelOf(input.dtype)}`,
    );
  if (count <= 0) throw new RuntimeError("cannot sample n_sample <= 0 samples");
  if (!replacement && count > input.size(-1))
    throw new RuntimeError("cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  return (replacement && count > 1 ? drawWithReplacement : race)(input.detach(), count, generator);
});
