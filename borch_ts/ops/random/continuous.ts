/** Random tensors. They are drawn on the CPU, in PyTorch's order, so that a seed gives its numbers. */

import { DTYPES, type DType, defaults, isFloating } from "../../dtype";
import { RuntimeError } from "../../errors";
import { defaultGenerator, type Generator } from "../../generator";
import { Tensor } from "../../tensor";
import { notImplementedFor, op } from "../declare";
import { fromArray } from "../runtime/transfer";
import { writeInto } from "../structure/copy";

export const drawFrom = (generator: Generator | null): Generator => (generator ?? defaultGenerator).begin();

type Floats = Float32Array | Float64Array;

function fillWith(target: Tensor, name: string, draw: (values: Floats) => void): void {
  if (!isFloating(target.dtype)) throw notImplementedFor(name, target.dtype);
  const dtype: DType = target.dtype === "float64" ? "float64" : "float32";
  const values = new DTYPES[dtype].array(target.count) as Floats;
  draw(values);
  writeInto(target, fromArray(values, target.shape, dtype));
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

const forgetsItsInput = { input: (grad: Tensor) => grad.newZeros(grad.shape) };

export const uniform_ = op(
  "Tensor.uniform_(input: Tensor, a: float = 0, b: float = 1, *, generator: Generator? = None)",
  "Fills with values uniform in `[a, b)`.",
).inPlace({
  write(input, low, high, generator) {
    if (low > high)
      throw new RuntimeError(
        `uniform_ expects to return a [from, to) range, but found from=${low} > to=${high}`,
      );
    const round = input.dtype === "float64" ? Number : Math.fround;
    fillWith(input, "check_uniform_bounds", (values) => {
      drawUniform(values, drawFrom(generator));
      const [start, width] = [round(low), round(round(high) - round(low))];
      for (let i = 0; i < values.length; i++) values[i] = values[i] * width + start;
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
    const source = drawFrom(generator);
    fillWith(input, "normal_kernel_cpu", (values) => {
      if (values.length < BLOCK || !input.packed) {
        for (let i = 0; i < values.length; i++) values[i] = source.normal() * std + mean;
        return;
      }
      drawUniform(values, source);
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

export const manualSeed = op(
  "runtime.manualSeed(seed: Scalar, generator: Generator? = None) -> None",
  "Restarts a generator.",
).composite((seed, generator) => {
  (generator ?? defaultGenerator).manualSeed(typeof seed === "bigint" ? seed : BigInt(Number(seed)));
});
