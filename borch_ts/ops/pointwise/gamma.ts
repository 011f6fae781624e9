/** The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function. */

import { compute, type Operand, op } from "../../dispatch";
import { float, floatOf, resultType } from "../../dtype";
import { RuntimeError } from "../../errors";
import { product, range } from "../../shape";
import type { Tensor } from "../../tensor";
import { add } from "./arithmetic";
import { needsATensor } from "./operands";

/** The even Bernoulli numbers from B2, which all the asymptotic series here are made of. */
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6];
/** Recurrences move the argument this far up, to where those series reach float64's precision. */
const SHIFT = 9;

const factorial = (n: number): number => product(range(n, 1));

/** The sum over `k` of `B(2k) / divisor(2k)` times `k - 1` factors `ratio(2k)`, by Horner's rule. */
function bernoulliSeries(divisor: (order: number) => number, ratio: (order: number) => string): string {
  return BERNOULLI.reduceRight(
    (rest, number, i) => `(${number / divisor(2 * i + 2)} + ${ratio(2 * i + 2)} * ${rest})`,
    "0",
  );
}

const shiftedTerms = (term: (k: number) => string, operator: string): string =>
  `(${range(SHIFT).map(term).join(operator)})`;

const stirlingTail = (at: string): string =>
  `${bernoulliSeries(
    (order) => order * (order - 1),
    () => `1 / (${at} * ${at})`,
  )} / ${at}`;

// A small argument is measured against lgamma(1) = 0, so that float32 has no large terms to cancel.
const LGAMMA = `z = input < 0.5 ? 1 - input : input; past = z - 1; far = z > ${SHIFT}; w = far ? z : z + ${SHIFT};
  stirling = (w - 0.5) * log(w) - w + ${Math.log(2 * Math.PI) / 2};
  relative = (w - 0.5) * log1p(past / ${SHIFT + 1}) + past * ${Math.log(SHIFT + 1) - 1} - ${stirlingTail(`${SHIFT + 1}`)}
    - log(${shiftedTerms((k) => `(1 + past / ${k + 1})`, " * ")});
  direct = z == 1 || z == 2 ? 0 : (far ? stirling : relative) + ${stirlingTail("w")};
  isinf(input) ? INF : input < 0.5 ? ${Math.log(Math.PI)} - log(abs(sin(PI * (input - round(input))))) - direct : direct`;

const DIGAMMA = `z = input < 0 ? 1 - input : input; w = z + ${SHIFT}; small = 1 / (w * w); offset = input - round(input);
  direct = log(w) - 0.5 / w - ${shiftedTerms((k) => `1 / (z + ${k})`, " + ")} - small * ${bernoulliSeries(
    (order) => order,
    () => "small",
  )};
  input == 0 ? (signbit(input) ? INF : -INF) : input > 0 ? direct : offset == 0 ? NAN : direct - PI / tan(PI * offset)`;

/** Euler and Maclaurin's sum, for a positive `q`. */
const ZETA = `w = q + ${SHIFT};
  series = ${bernoulliSeries(factorial, (order) => `(s + ${order - 1}) / w * (s + ${order}) / w`)};
  isinf(q) ? 0 : ${shiftedTerms((k) => `pow(q + ${k}, -s)`, " + ")} + pow(w, -s) * (w / (s - 1) + 0.5 + s / w * series)`;

/** For a negative `q`, the terms before zero are the difference of two sums in the other direction. */
function hurwitz(s: Operand, q: Operand): Tensor {
  needsATensor("special_zeta")(s, q);
  const options = { compute: floatOf(resultType([s, q])) };
  const [above, below, beyond] = ["q > 0 ? q : q - floor(q)", "ceil(q) - q", "1 + abs(q)"].map((start) =>
    compute(ZETA, { s, q: compute(start, { q }, options) }, options),
  );
  return compute(
    `s == 1 ? INF : s < 1 ? NAN : q > 0 ? above : q == floor(q) ? INF : above + pow(-1, s) * (below - beyond)`,
    { s, q, above, below, beyond },
    options,
  );
}

export const zeta = op(
  "special.zeta(input: Operand, other: Operand)",
  "The sum of `(other + k) ** -input` over all whole `k` from 0.",
).primitive({
  forward: hurwitz,
  gradFn: "SpecialZetaBackward0",
  saves: ["input", "other"],
  derivative: {
    other: (grad, { input, other }): Tensor => zeta(add(input, 1), other).mul(input).mul(grad).neg(),
  },
});

export const lgamma = op("lgamma[_](input: Tensor)", "The logarithm of the gamma function's size.", {
  also: ["special.gammaln"],
}).primitive({
  forward: (input) => compute(LGAMMA, { input }, { compute: floatOf(input.dtype) }),
  saves: ["input"],
  derivative: { input: (grad, { input }) => grad.mul(digamma(input)) },
});

export const digamma = op("digamma[_](input: Tensor)", "The derivative of `lgamma`.", {
  also: ["special.digamma", "special.psi"],
}).primitive({
  forward: (input) => compute(DIGAMMA, { input }, { compute: floatOf(input.dtype) }),
  saves: ["input"],
  derivative: { input: (grad, { input }) => grad.mul(polygamma(1, input)) },
});

export const polygamma = op("torch.polygamma(n: int, input: Tensor)", "The `n`th derivative of `digamma`.", {
  also: ["special.polygamma"],
}).composite((n, input): Tensor => {
  if (n < 0) throw new RuntimeError("polygamma(n, x) does not support negative n.");
  return n === 0 ? digamma(input) : zeta(n + 1, input).mul(float(-((-1) ** n) * factorial(n)));
}, "PolygammaBackward0");

export const polygammaMethod = op(
  "Tensor.polygamma[_](input: Tensor, n: int)",
  "The `n`th derivative of `digamma`.",
).composite((input, n) => polygamma(n, input));

export const mvlgamma = op(
  "mvlgamma[_](input: Tensor, p: int)",
  "The logarithm of the multivariate gamma function of dimension `p`.",
  { also: ["special.multigammaln"] },
).composite((input, p) => {
  if (p < 1) throw new RuntimeError("p has to be greater than or equal to 1");
  const terms = range(p).map((k) => lgamma(input.sub(float(k / 2))));
  return terms.reduce((total, term) => total.add(term)).add(float((p * (p - 1) * Math.log(Math.PI)) / 4));
}, "MvlgammaBackward0");
