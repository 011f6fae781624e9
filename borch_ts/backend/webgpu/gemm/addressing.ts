/**
 * How the product behind matmul and convolution finds its operands.
 *
 * `out[m, n] = sum over k of a[m, k] * b[n, k]`. A caller says only how to find an element of each
 * side, so an operand may be transposed, broadcast, or an image that is never unfolded.
 */

/** WGSL function bodies. A "line" is a row of `a` or a column of `b`. */
export interface Side {
  /** From `line` and `batch`, a `vec4i` of what depends on them alone. It is computed once. */
  line: string;
  /** From `k`, a `vec4i` of what depends on it alone. */
  step: string;
  /** From those two, as `line` and `step`, the element. */
  load: string;
  /** Whether neighbours in memory differ in `k` rather than in line. */
  alongK: boolean;
  /** For thin and small products. Tiles are no quicker with it. */
  fours?: Fours;
}

/** How to load an element and its next three neighbours at once, where its `k` or its line is a multiple of 4. */
export interface Fours {
  /** The tensor to bind in fours. */
  tensor: string;
  /** A condition on the parameters, without which elements are loaded singly. */
  when: string;
  /** From `line` and `step`, a `vec4f`. What lies past the last line may be anything. */
  load: string;
}

export interface Addressing {
  a: Side;
  b: Side;
  /** Expressions in `m`, `n` and `batch` whose sum is the position in `out`. */
  rowAt: string;
  columnAt: string;
  /** An expression in `m`, `n` and `batch` that is added to the product. */
  addend?: string;
  /** Integers that the sides may name, as function bodies in `batch`. A thread computes each once. */
  perBatch?: Record<string, string>;
  /**
   * A condition on the `line` and `step` of `b`, where it is false of terms that are no part of the sum. Those
   * must load as zero from `b`, and may be anything in `a`.
   */
  isTerm?: string;
  /** A function body in `batch`: how many of the first `k` are that batch's terms. It may be 0. */
  terms?: string;
  /** Whether two columns may be one element of `out`, which rules out an epilogue. */
  repeatsColumns?: boolean;
}

const fourFunctions = (name: string, { when, load }: Fours): string => `
fn ${name}_is_aligned() -> bool { return ${when}; }
fn ${name}_four(line: vec4i, step: vec4i) -> vec4f { ${load} }`;

const sideFunctions = (name: string, { line, step, load }: Side): string => `
fn ${name}_line(line: i32, batch: i32) -> vec4i { ${line} }
fn ${name}_step(k: i32) -> vec4i { ${step} }
fn ${name}_load(line: vec4i, step: vec4i) -> f32 { ${load} }`;

/** The tensors to bind in fours. Sides are loaded in fours only if both can be. */
export const vectorsOf = ({ a, b }: Addressing): string[] =>
  a.fours && b.fours ? [a.fours.tensor, b.fours.tensor] : [];

export const vectorFunctions = ({ a, b }: Addressing): string =>
  a.fours && b.fours ? fourFunctions("a", a.fours) + fourFunctions("b", b.fours) : "";

export function addressingFunctions({
  a,
  b,
  rowAt,
  columnAt,
  perBatch = {},
  terms = "return p.k;",
}: Addressing): string {
  const values = Object.entries(perBatch);
  return `${values.map(([name, body]) => `var<private> ${name}: i32;\nfn find_${name}(batch: i32) -> i32 { ${body} }`).join("\n")}
fn enter_batch(batch: i32) { ${values.map(([name]) => `${name} = find_${name}(batch);`).join(" ")} }
${sideFunctions("a", a)}${sideFunctions("b", b)}
fn terms_of(batch: i32) -> i32 { ${terms} }
fn row_at(m: i32, batch: i32) -> i32 { return ${rowAt}; }
fn column_at(n: i32, batch: i32) -> i32 { return ${columnAt}; }`;
}
