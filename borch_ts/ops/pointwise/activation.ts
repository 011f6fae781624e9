/** Activation functions. */

import { op } from "../../dispatch";
import type { NumberArray } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { wrapDim } from "../../shape";
import { Tensor } from "../../tensor";
import { fromValues, hostValues } from "../transfer/values";
import { NORMAL_CDF, NORMAL_DENSITY } from "./normal";

export const relu = op("relu[_](input: Tensor, inplace: bool = False)", "`max(input, 0)`", {
  also: ["F.relu"],
}).pointwise({
  formula: "max(input, 0)",
  derivative: { input: "result <= 0 ? 0 : grad" },
});

export const sigmoid = op("sigmoid[_](input: Tensor)", "`1 / (1 + exp(-input))`", {
  also: ["F.sigmoid", "special.expit"],
}).pointwise({
  dtype: "float",
  formula: "sigmoid(input)",
  derivative: { input: "stored(grad * stored(1 - result)) * result" },
});

const ROOT_2_OVER_PI = Math.sqrt(2 / Math.PI);
const GELU_TANH = `curve = tanh(${ROOT_2_OVER_PI} * input * (1 + 0.044715 * input * input))`;

export const gelu = op(
  "F.gelu(input: Tensor, approximate: str = 'none')",
  "`input` times the probability that a standard normal is below it.",
).pointwise({
  dtype: "floatOnly",
  check(_, approximate) {
    if (approximate === "none" || approximate === "tanh") return;
    throw new RuntimeError("approximate argument must be either none or tanh.");
  },
  formula: ({ approximate }) =>
    approximate === "none" ? `input * (${NORMAL_CDF})` : `${GELU_TANH}; 0.5 * input * (1 + curve)`,
  derivative: {
    input: ({ approximate }) =>
      approximate === "none"
        ? `grad * (${NORMAL_CDF} + input * ${NORMAL_DENSITY})`
        : `${GELU_TANH}; slope = ${ROOT_2_OVER_PI} * (1 + ${3 * 0.044715} * input * input);
          grad * 0.5 * (1 + curve + input * (1 - curve * curve) * slope)`,
  },
});

export const silu = op("F.silu(input: Tensor, inplace: bool = False)", "`input * sigmoid(input)`").pointwise({
  dtype: "floatOnly",
  formula: "input * sigmoid(input)",
  derivative: { input: "gate = sigmoid(input); grad * gate * (1 + input * (1 - gate))" },
});

export const mish = op(
  "F.mish(input: Tensor, inplace: bool = False)",
  "`input * tanh(softplus(input))`",
).pointwise({
  dtype: "floatOnly",
  formula: "input * tanh(log1p(exp(input)))",
  derivative: {
    input:
      "gate = tanh(log1p(exp(min(input, 40)))); grad * (gate + input * sigmoid(input) * (1 - gate * gate))",
  },
});

export const leakyRelu = op(
  "F.leakyRelu[_](input: Tensor, negative_slope: float = 0.01, inplace: bool = False)",
  "`input`, scaled by `negative_slope` where it is negative.",
).pointwise({
  dtype: "floatOnly",
  formula: "input > 0 ? input : input * negative_slope",
  gradFn: (_, __, inplace) => (inplace ? "LeakyReluBackward1" : "LeakyReluBackward0"),
  derivative: {
    // The result has the input's sign, and using it spares the in-place form a copy.
    input: ({ negative_slope, inplace }) =>
      `${inplace && negative_slope >= 0 ? "result" : "input"} > 0 ? grad : grad * negative_slope`,
  },
});

export const slopeBelowZero = op(
  "runtime.slopeBelowZero(input: Tensor, slope: Tensor)",
  "`input`, scaled by `slope` where it is negative.",
).pointwise({
  dtype: "floatOnly",
  formula: "input > 0 ? input : input * slope",
  gradFn: "PreluKernelBackward0",
  derivative: { input: "input > 0 ? grad : grad * slope", slope: "input > 0 ? 0 : grad * input" },
});

export const prelu = op(
  "prelu(input: Tensor, weight: Tensor)",
  "Leaky ReLU with a slope for each channel, or one for all.",
  { also: ["F.prelu"] },
).composite((input, weight) => {
  const channels = input.shape[1] ?? 1;
  if (weight.count !== 1 && weight.count !== channels) {
    throw new RuntimeError(
      `Mismatch of parameter numbers and input channel size. Found parameter numbers = ${weight.count} and channel size = ${channels}.`,
    );
  }
  if (weight.rank > 1) {
    throw new RuntimeError(
      `prelu: Expected \`weight\` to be a scalar or 1D tensor, but got: ndim = ${weight.rank}`,
    );
  }
  return slopeBelowZero(input, weight.reshape(input.shape.map((_, dim) => (dim === 1 ? weight.count : 1))));
});

export const softplus = op(
  "F.softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0)",
  "`log(1 + exp(beta * input)) / beta`, and `input` beyond `threshold`.",
).pointwise({
  dtype: "floatOnly",
  formula: "scaled = input * beta; scaled > threshold ? input : log1p(exp(scaled)) / beta",
  derivative: { input: "scaled = input * beta; scaled > threshold ? grad : grad * sigmoid(scaled)" },
});

export const logsigmoid = op(
  "F.logsigmoid(input: Tensor)",
  "`log(sigmoid(input))`, computed stably.",
).pointwise({
  dtype: "floatOnly",
  formula: "min(input, 0) - log1p(exp(-abs(input)))",
  gradFn: "LogSigmoidBackward0",
  derivative: { input: "grad * sigmoid(-input)" },
});

/** The ELU family: `scale * input` above zero, and `depth * expm1(rate * input)` below it. */
function exponentialUnit(scale: string, depth: string, rate: string) {
  return {
    dtype: "floatOnly" as const,
    formula: `input > 0 ? ${scale} * input : ${depth} * expm1(${rate} * input)`,
    derivative: {
      input: `grad * (input > 0 ? ${scale} : ${depth} * ${rate} * exp(${rate} * (input > 0 ? 0 : input)))`,
    },
  };
}

export const elu = op(
  "F.elu[_](input: Tensor, alpha: float = 1.0, inplace: bool = False)",
  "`input` above zero, and `alpha * (exp(input) - 1)` below it.",
).pointwise(exponentialUnit("1", "alpha", "1"));

export const celu = op(
  "F.celu[_](input: Tensor, alpha: float = 1.0, inplace: bool = False)",
  "`input` above zero, and `alpha * (exp(input / alpha) - 1)` below it.",
  { also: ["torch.celu"] },
).pointwise({
  ...exponentialUnit("1", "alpha", "(1 / alpha)"),
  check(_, alpha) {
    if (alpha === 0) throw new RuntimeError("ZeroDivisionError: alpha cannot be 0 for CELU");
  },
});

export const selu = op(
  "F.selu[_](input: Tensor, inplace: bool = False)",
  "ELU, scaled so that it keeps a mean of 0 and a variance of 1.",
  { also: ["torch.selu"] },
).pointwise({ ...exponentialUnit("1.0507009873554805", "1.7580993408473766", "1"), gradFn: "EluBackward0" });

export const hardtanh = op(
  "F.hardtanh[_](input: Tensor, min_val: Scalar = -1.0, max_val: Scalar = 1.0, inplace: bool = False)",
  "`input`, kept between `min_val` and `max_val`.",
).pointwise({
  check({ dtype }, lowest, highest) {
    if (Number(lowest) > Number(highest)) throw new ValueError("min_val cannot be greater than max_val");
    if (dtype === "uint8" && Number(lowest) <= -1)
      throw new RuntimeError("cannot do hardtanh on an unsigned type with negative limits");
  },
  formula: "min(max(input, min_val), max_val)",
  derivative: { input: "input <= min_val || input >= max_val ? 0 : grad" },
});

export const relu6 = op(
  "F.relu6(input: Tensor, inplace: bool = False)",
  "`input`, kept between 0 and 6.",
).pointwise({
  formula: "min(max(input, 0), 6)",
  gradFn: "HardtanhBackward0",
  derivative: { input: "input <= 0 || input >= 6 ? 0 : grad" },
});

export const hardsigmoid = op(
  "F.hardsigmoid(input: Tensor, inplace: bool = False)",
  "`relu6(input + 3) / 6`",
).pointwise({
  dtype: "floatOnly",
  formula: "min(max(input + 3, 0), 6) / 6",
  derivative: { input: "abs(input) < 3 ? grad / 6 : 0" },
});

export const hardswish = op(
  "F.hardswish(input: Tensor, inplace: bool = False)",
  "`input * hardsigmoid(input)`",
).pointwise({
  dtype: "floatOnly",
  formula: "input * min(max(input + 3, 0), 6) / 6",
  derivative: { input: "input <= -3 ? 0 : input < 3 ? grad * (input / 3 + 0.5) : grad" },
});

export const hardshrink = op(
  "hardshrink(input: Tensor, lambd: float = 0.5)",
  "`input`, or 0 where it is within `lambd` of zero.",
  { also: ["F.hardshrink"] },
).pointwise({
  dtype: "floatOnly",
  formula: "abs(input) <= lambd ? 0 : input",
  derivative: { input: "abs(input) <= lambd ? 0 : grad" },
});

export const softshrink = op(
  "F.softshrink(input: Tensor, lambd: float = 0.5)",
  "`input`, moved towards zero by up to `lambd`.",
).pointwise({
  dtype: "floatOnly",
  check(_, lambd) {
    if (lambd < 0) throw new RuntimeError(`lambda must be in range [0, inf), but found ${lambd}.`);
  },
  formula: "abs(input) <= lambd ? 0 : input - sign(input) * lambd",
  derivative: { input: "abs(input) <= lambd ? 0 : grad" },
});

export const tanhshrink = op("F.tanhshrink(input: Tensor)", "`input - tanh(input)`").composite((input) =>
  input.sub(input.tanh()),
);

export const softsign = op("F.softsign(input: Tensor)", "`input / (1 + |input|)`").pointwise({
  dtype: "float",
  formula: "input / (1 + abs(input))",
  gradFn: "DivBackward0",
  derivative: { input: "size = 1 + abs(input); grad / size / size" },
});

export const threshold = op(
  "F.threshold[_](input: Tensor, threshold: Scalar, value: Scalar, inplace: bool = False)",
  "`input` where it is above `threshold`, else `value`.",
  { also: ["torch.threshold"] },
).pointwise({
  formula: "input <= threshold ? value : input",
  derivative: { input: "input <= threshold ? 0 : grad" },
});

export const glu = op(
  "F.glu(input: Tensor, dim: int = -1)",
  "The first half along `dim`, times the sigmoid of the second.",
).composite((input, dim) => {
  if (input.rank === 0)
    throw new RuntimeError("glu does not support scalars because halving size must be even");
  const along = wrapDim(dim, input.rank);
  const half = input.shape[along] / 2;
  if (!Number.isInteger(half)) {
    throw new RuntimeError(`Halving dimension must be even, but dimension ${along} is size ${2 * half}`);
  }
  return input.narrow(along, 0, half).mul(sigmoid(input.narrow(along, half, half)));
}, "GluBackward0");

export const rrelu = op(
  "F.rrelu[_](input: Tensor, lower: float = 0.125, upper: float = 0.3333333333333333, training: bool = False, inplace: bool = False) -> Promise<Tensor>",
  "Leaky ReLU whose slopes are drawn from `[lower, upper]` in training, and are their mean otherwise.",
  { also: ["torch.rrelu"] },
).composite((input, lower, upper, training) => {
  if (lower > upper) throw new RuntimeError("Lower bound should be less than or equal to the upper bound");
  if (!training) return leakyRelu(input, (lower + upper) / 2);
  // As in PyTorch, only an element that needs a slope takes a number from the generator.
  const values = hostValues(input) as NumberArray;
  const needed = values.filter((value) => value <= 0).length;
  const drawn = hostValues(Tensor.allocate([needed], "float64").uniform_(lower, upper)) as NumberArray;
  let next = 0;
  const slopes = Array.from(values, (value) => (value <= 0 ? drawn[next++] : 1));
  return input.mul(fromValues(slopes, input.shape, input.dtype));
}, "RreluWithNoiseBackward0");
