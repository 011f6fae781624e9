/** Samplers that only `torch.distributions` needs, with their reparameterised gradients, and the Gumbel softmax. */

import { noGrad } from "../../autograd/mode";
import { compute, op, Position } from "../../dispatch";
import type { Generator } from "../../generator";
import { broadcastShapes } from "../../shape";
import { Tensor } from "../../tensor";
import { fromValues, hostValues } from "../transfer/values";
import { drawFrom, requireFloating } from "./draw";

/** A float64 tensor of `each(...elements)` over the broadcast inputs, in row-major order. */
function mapOnHost(inputs: Tensor[], each: (...elements: number[]) => number): Tensor {
  const shape = inputs.map((input) => input.shape).reduce(broadcastShapes);
  const columns = inputs.map((input) => hostValues(input.expand(shape)) as ArrayLike<number>);
  const values = Array.from(columns[0], (_, i) => each(...columns.map((column) => column[i])));
  return fromValues(values, shape, "float64");
}

const precise = (input: Tensor): Tensor => input.cast("float64");

/** Marsaglia and Tsang's method. */
function drawGamma(shape: number, source: Generator): number {
  if (!(shape > 0)) return shape === 0 ? 0 : Number.NaN;
  if (shape < 1) return (1 - source.float64()) ** (1 / shape) * drawGamma(shape + 1, source);
  const d = shape - 1 / 3;
  for (;;) {
    const x = source.normal();
    const v = (1 + x / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && !(Math.log(1 - source.float64()) >= (x * x) / 2 + d * (1 - v + Math.log(v)))) return d * v;
  }
}

function drawGammas(concentration: Tensor): Tensor {
  requireFloating("gamma_cpu", concentration.dtype);
  const source = drawFrom(null);
  return mapOnHost([concentration], (shape) => Math.max(drawGamma(shape, source), 2 ** -1022));
}

/** A sample must stay strictly inside its support, where the log-density is finite. */
const smallestNormal = ({ dtype }: Tensor): number => (dtype === "float64" ? 2 ** -1022 : 2 ** -126);

/** The sum of `term * slope` over a series whose terms grow by `ratio(n)` and whose slopes by `rise(n)`. */
function weightedSeries(slope: number, ratio: (n: number) => number, rise: (n: number) => number): number {
  let [term, terms, total] = [1, 0, 0];
  for (let n = 0; term > terms * Number.EPSILON; n++) {
    terms += term;
    total += term * slope;
    term *= ratio(n);
    slope += rise(n);
  }
  return total;
}

/** How a Gamma(a) sample `x` moves with `a` at a fixed quantile, from the series of its distribution function. */
function gammaVelocity(x: number, a: number, digammaA: number): number {
  const slope = digammaA + 1 / a - Math.log(x);
  return (
    (x / a) *
    weightedSeries(
      slope,
      (n) => x / (a + 1 + n),
      (n) => 1 / (a + 1 + n),
    )
  );
}

/** The same for a Beta(a, total - a) sample, divided by `1 - x`. The series is taken from the nearer end. */
function betaVelocity(x: number, a: number, total: number, digammaA: number, digammaTotal: number): number {
  const [slope, b] = [Math.log(x) + digammaTotal - digammaA, total - a];
  if (x > (a + 1) / (total + 2)) {
    return (
      (x / b) *
      weightedSeries(
        slope,
        (n) => ((1 - x) * (total + n)) / (b + 1 + n),
        (n) => 1 / (total + n),
      )
    );
  }
  const rise = (n: number): number => 1 / (total + n) - 1 / (a + 1 + n);
  return (-x / a) * weightedSeries(slope - 1 / a, (n) => (x * (total + n)) / (a + 1 + n), rise);
}

/** Stands for a derivative that has none of its own, so that asking for one raises instead of giving zero. */
export const sampleVelocity = op(
  "runtime.sampleVelocity(sample: Tensor, concentration: Tensor, dirichlet: bool) -> Promise<Tensor>",
  "How a gamma sample, or each part of a Dirichlet sample, moves with its concentration.",
).primitive({
  forward(sample, concentration, dirichlet) {
    const a = precise(concentration);
    if (!dirichlet) return mapOnHost([sample, a, a.digamma()], gammaVelocity).cast(sample.dtype);
    const total = a.sum([-1], true);
    return mapOnHost([sample, a, total, a.digamma(), total.digamma()], betaVelocity).cast(sample.dtype);
  },
  derivative: {},
});

export const standardGamma = op(
  "runtime.standardGamma(concentration: Tensor) -> Promise<Tensor>",
  "Gamma samples of rate 1.",
).primitive({
  forward: (concentration) =>
    drawGammas(concentration).clamp(smallestNormal(concentration)).cast(concentration.dtype),
  saves: ["concentration", "result"],
  derivative: {
    concentration: (grad, { concentration, result }) =>
      grad.mul(sampleVelocity(result, concentration, false)),
  },
});

export const dirichletSample = op(
  "runtime.dirichletSample(concentration: Tensor) -> Promise<Tensor>",
  "Dirichlet samples along the last dimension.",
).primitive({
  forward(concentration) {
    const gammas = drawGammas(concentration);
    const belowOne = 1 - 2 ** (concentration.dtype === "float64" ? -53 : -24);
    const shares = gammas.div(gammas.sum([-1], true));
    return shares.clamp(smallestNormal(concentration), belowOne).cast(concentration.dtype);
  },
  gradFn: "_DirichletBackward",
  saves: ["concentration", "result"],
  derivative: {
    concentration: (grad, { concentration, result }) =>
      sampleVelocity(result, concentration, true).mul(grad.sub(result.mul(grad).sum([-1], true))),
  },
});

/** Counts geometric waiting times, which is quick when few successes are expected. */
function binomialByWaiting(count: number, p: number, source: Generator): number {
  let successes = -1;
  for (let trials = 0; trials <= count; successes++)
    trials += Math.ceil(Math.log(source.float64()) / Math.log1p(-p));
  return successes;
}

/** Hörmann's transformed rejection with a squeeze (BTRS), for `p <= 1/2` and `count * p >= 10`. */
function binomialByRejection(count: number, p: number, source: Generator): number {
  const spread = Math.sqrt(count * p * (1 - p));
  const b = 1.15 + 2.53 * spread;
  const a = -0.0873 + 0.0248 * b + 0.01 * p;
  const mode = Math.floor((count + 1) * p);
  for (;;) {
    const [u, v] = [source.float64() - 0.5, source.float64()];
    const margin = 0.5 - Math.abs(u);
    const k = Math.floor(((2 * a) / margin + b) * u + count * p + 0.5);
    if (k < 0 || k > count) continue;
    if (margin >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    let ratio = 1;
    for (let i = Math.min(k, mode) + 1; i <= Math.max(k, mode) && ratio > 0; i++) {
      ratio *= (((count - i + 1) * p) / (i * (1 - p))) ** Math.sign(k - mode);
    }
    if ((v * (2.83 + 5.1 / b) * spread) / (a / margin ** 2 + b) <= ratio) return k;
  }
}

function drawBinomial(count: number, p: number, source: Generator): number {
  if (count <= 0 || p <= 0) return 0;
  if (p >= 1) return count;
  if (!Number.isFinite(count * p)) return Number.NaN;
  if (p > 0.5) return count - drawBinomial(count, 1 - p, source);
  return (count * p < 10 ? binomialByWaiting : binomialByRejection)(count, p, source);
}

export const binomial = op(
  "torch.binomial(count: Tensor, prob: Tensor, generator: Generator? = None) -> Promise<Tensor>",
  "The number of successes in `count` trials of probability `prob`.",
).primitive({
  forward(count, prob, generator) {
    for (const { dtype } of [count, prob]) requireFloating("binomial_cpu", dtype);
    const source = drawFrom(generator);
    return mapOnHost([count, prob], (trials, p) => drawBinomial(trials, p, source)).cast(count.dtype);
  },
});

export const gumbelSoftmax = op(
  "F.gumbelSoftmax(logits: Tensor, tau: Operand = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1)",
  "A differentiable sample of classes. With `hard` it is one-hot, but has the soft sample's gradient. `eps` is unused, as in PyTorch.",
).composite((logits, tau, hard, _eps, dim) => {
  const noise = Tensor.allocate(logits.shape, logits.dtype).exponential_().log();
  const soft = logits.sub(noise).div(tau).softmax(dim);
  if (!hard) return soft;
  const position = Position.along(soft.shape, dim < 0 ? dim + soft.rank : dim);
  const chosen = noGrad(() => soft.argmax(dim, true));
  const oneHot = compute("position == chosen", { position, chosen }, { compute: "int32", into: soft.dtype });
  return oneHot.sub(soft.detach()).add(soft);
});
