/** Samplers of real numbers. */

import { isMeta } from "../../backend/meta";
import { compute, op } from "../../dispatch";
import { DTYPES, type DType, defaults, isComplex, isScalar, roundToBfloat16 } from "../../dtype";
import { ArgumentError, RuntimeError } from "../../errors";
import type { Generator } from "../../generator";
import { broadcastShapes } from "../../shape";
import { Tensor } from "../../tensor";
import { allocateLike } from "../structure/creation";
import { viewAsReal } from "../structure/view";
import { deposit, drawFrom, fillEach, forgetsItsInput, requireFloating } from "./draw";

type Floats = Float32Array | Float64Array;

function fillWith(target: Tensor, name: string, draw: (values: Floats) => void): void {
  requireFloating(name, target.dtype);
  if (isMeta(target)) return;
  const dtype: DType = target.dtype === "float64" ? "float64" : "float32";
  const values = new DTYPES[dtype].array(target.count) as Floats;
  draw(values);
  deposit(target, values, dtype);
}

function drawUniform(values: Floats, source: Generator): void {
  if (values instanceof Float64Array) for (let i = 0; i < values.length; i++) values[i] = source.float64();
  else for (let i = 0; i < values.length; i++) values[i] = source.float32();
}

const BLOCK = 16;

/** Box-Muller on a block of uniform values: its first half gives the radii, its second the angles. */
function blockToNormal(block: Floats, mean: number, std: number): void {
  for (let i = 0; i < BLOCK / 2; i++) {
    const radius = Math.sqrt(-2 * Math.log(1 - block[i])) * std;
    const angle = 2 * Math.PI * block[i + BLOCK / 2];
    block[i] = radius * Math.cos(angle) + mean;
    block[i + BLOCK / 2] = radius * Math.sin(angle) + mean;
  }
}

const ROUNDINGS: Partial<Record<DType, (value: number) => number>> = {
  float16: Math.f16round,
  bfloat16: roundToBfloat16,
};

export const uniform_ = op(
  "Tensor.uniform_(input: Tensor, from_: float = 0, to: float = 1, *, generator: Generator? = None)",
  "Fills with values uniform in `[from, to)`.",
).inPlace({
  write(input, low, high, generator) {
    if (low > high)
      throw new RuntimeError(
        `uniform_ expects to return a [from, to) range, but found from=${low} > to=${high}`,
      );
    if (isComplex(input.dtype)) return void uniform_(viewAsReal(input), low, high, generator);
    const round = input.dtype === "float64" ? Number : Math.fround;
    fillWith(input, "check_uniform_bounds", (values) => {
      drawUniform(values, drawFrom(generator));
      const [start, width] = [round(low), round(round(high) - round(low))];
      // What would round up to the excluded end starts over, as in PyTorch.
      const held = ROUNDINGS[input.dtype] ?? round;
      const end = held(high);
      for (let i = 0; i < values.length; i++) {
        values[i] = values[i] * width + start;
        if (held(values[i]) === end) values[i] = start;
      }
    });
  },
  gradFn: "UniformBackward0",
  derivative: forgetsItsInput,
});

export const normal_ = op(
  "Tensor.normal_(input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator? = None)",
  "Fills with normally distributed values.",
).inPlace({
  write(input, mean, std, generator) {
    if (!(std >= 0)) throw new RuntimeError(`normal expects std >= 0.0, but found std ${std}`);
    if (isComplex(input.dtype)) return void normal_(viewAsReal(input), mean, std * Math.SQRT1_2, generator);
    const source = drawFrom(generator);
    fillWith(input, "normal_kernel_cpu", (values) => {
      if (values.length < BLOCK || !input.packed) {
        for (let i = 0; i < values.length; i++) values[i] = source.normal() * std + mean;
        return;
      }
      // For 16-bit floats PyTorch draws nothing for the elements past the last whole block.
      const spared = DTYPES[input.dtype].bytes === 2 ? values.length % BLOCK : 0;
      drawUniform(values.subarray(0, values.length - spared), source);
      for (let i = 0; i + BLOCK <= values.length; i += BLOCK)
        blockToNormal(values.subarray(i, i + BLOCK), mean, std);
      if (values.length % BLOCK === 0) return;
      drawUniform(values.subarray(-BLOCK), source);
      blockToNormal(values.subarray(-BLOCK), mean, std);
    });
  },
  gradFn: "NormalBackward0",
  derivative: forgetsItsInput,
});

export const rand = op(
  "torch.rand(*size: int[], generator: Generator? = None, dtype: dtype? = None, **options)",
  "Values uniform in `[0, 1)`.",
).composite((size, generator, dtype) =>
  uniform_(Tensor.allocate(size, dtype ?? defaults.dtype), 0, 1, generator),
);

export const randn = op(
  "torch.randn(*size: int[], generator: Generator? = None, dtype: dtype? = None, **options)",
  "Values from the standard normal distribution.",
).composite((size, generator, dtype) =>
  normal_(Tensor.allocate(size, dtype ?? defaults.dtype), 0, 1, generator),
);

export const randLike = op(
  "torch.randLike(input: Tensor, *, generator: Generator? = None, dtype: dtype? = None, memory_format: str? = None, **options)",
  "Values uniform in `[0, 1)`, in a tensor like `input`.",
).composite((input, generator, dtype, format) =>
  uniform_(allocateLike(input, dtype, format), 0, 1, generator),
);

export const randnLike = op(
  "torch.randnLike(input: Tensor, *, generator: Generator? = None, dtype: dtype? = None, memory_format: str? = None, **options)",
  "Standard normal values, in a tensor like `input`.",
).composite((input, generator, dtype, format) =>
  normal_(allocateLike(input, dtype, format), 0, 1, generator),
);

export const normalOfSize = op(
  "torch.normal(mean: float, std: float, size: Size, *, generator: Generator? = None, dtype: dtype? = None, **options)",
  "Normal values with one mean and one standard deviation.",
).composite((mean, std, size, generator, dtype) =>
  normal_(Tensor.allocate(size, dtype ?? defaults.dtype), mean, std, generator),
);

export const normal = op(
  "torch.normal(mean: Operand, std: Operand = 1, *, generator: Generator? = None)",
  "A normal value for each mean and standard deviation.",
).primitive({
  forward(mean, std, generator) {
    const tensors = [mean, std].filter((operand) => operand instanceof Tensor);
    if (tensors.length === 0)
      throw new ArgumentError("normal() needs a size when mean and std are both numbers");
    const noise = Tensor.allocate(
      tensors.map(({ shape }) => shape).reduce(broadcastShapes),
      tensors[0].dtype,
    );
    if (isScalar(std)) return normal_(noise, 0, Number(std), generator).add_(mean);
    return compute(
      "check(std >= 0); noise * std + mean",
      { noise: normal_(noise, 0, 1, generator), mean, std },
      { into: noise, fault: () => new RuntimeError("normal expects all elements of std >= 0.0") },
    );
  },
  gradFn: (mean, std) => `NormalBackward${isScalar(std) ? 1 : isScalar(mean) ? 2 : 3}`,
  derivative: { mean: forgetsItsInput.input, std: forgetsItsInput.input },
});

export const exponential_ = op(
  "Tensor.exponential_(input: Tensor, lambd: float = 1, *, generator: Generator? = None)",
  "Fills with exponentially distributed values of rate `lambd`.",
).inPlace({
  write(input, rate, generator) {
    if (!(rate > 0)) throw new RuntimeError(`exponential_ expects lambda > 0.0, but found lambda=${rate}`);
    const source = drawFrom(generator);
    fillWith(input, "exponential_cpu", (values) => {
      for (let i = 0; i < values.length; i++) values[i] = -Math.log1p(-source.float64()) / rate;
    });
  },
  gradFn: "ExponentialBackward0",
  derivative: forgetsItsInput,
});

export const cauchy_ = op(
  "Tensor.cauchy_(input: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator? = None)",
  "Fills with values from a Cauchy distribution.",
).inPlace({
  write(input, median, sigma, generator) {
    if (!(sigma > 0)) throw new RuntimeError(`cauchy_ expects sigma > 0.0, but found sigma=${sigma}`);
    requireFloating("cauchy_cpu", input.dtype);
    const source = drawFrom(generator);
    fillEach(input, () => median + sigma * Math.tan(Math.PI * (source.float64() - 0.5)));
  },
  gradFn: "CauchyBackward0",
  derivative: forgetsItsInput,
});

export const logNormal_ = op(
  "Tensor.logNormal_(input: Tensor, mean: float = 1, std: float = 2, *, generator: Generator? = None)",
  "Fills with values whose logarithm is normal.",
).inPlace({
  write(input, mean, std, generator) {
    if (!(std > 0)) throw new RuntimeError(`log_normal_ expects std > 0.0, but found std=${std}`);
    requireFloating("log_normal_cpu", input.dtype);
    const source = drawFrom(generator);
    fillEach(input, () => Math.exp(source.normal() * std + mean));
  },
  gradFn: "LogNormalBackward0",
  derivative: forgetsItsInput,
});
