/** The WGSL that all of attention's kernels share: how to find a row, and what becomes of a score. */

import { four } from "./unrolling";

/** What a kernel has the rows of: the output, the queries' gradient, or the gradients of the keys and the values. */
export type Pass = "output" | "queries" | "keys";

/** All that a shader depends on. Lengths, strides and the batch are parameters. */
export interface Traits {
  pass: Pass;
  keySize: number;
  valueSize: number;
  mask: "boolean" | "additive" | null;
  drops: boolean;
  /** Whether every row can be moved four elements at a time. */
  aligned: boolean;
}

/** The tensors that have a row for each query or for each key. */
export type Matrix = "q" | "k" | "v" | "grad" | "out" | "dq" | "dk" | "dv";

export const READ: Record<Pass, Matrix[]> = {
  output: ["q", "k", "v"],
  queries: ["q", "k", "v", "grad"],
  keys: ["q", "k", "v", "grad"],
};
export const WRITTEN: Record<Pass, Matrix[]> = { output: ["out"], queries: ["dq"], keys: ["dk", "dv"] };

const isPerKey = (name: string): boolean => ["k", "v", "dk", "dv"].includes(name);
export const sizeOf = (name: Matrix, { keySize, valueSize }: Traits): number =>
  ["q", "k", "dq", "dk"].includes(name) ? keySize : valueSize;
const lengthOf = (name: Matrix): string => (isPerKey(name) ? "p.keys" : "p.queries");

/** A row is handled in quads of elements, the last of them filled with zeros. */
export const quadsOf = (name: Matrix, traits: Traits): number => Math.ceil(sizeOf(name, traits) / 4);

/**
 * `load` gives zeros beyond the matrix. Its two halves are there for a kernel that has other work while a load is
 * under way: `nearest` gives the closest elements that exist, and `trimmed` clears those.
 */
function loader(name: Matrix, traits: Traits, step: string): string {
  const size = sizeOf(name, traits);
  const values = traits.aligned
    ? `${name}4(at + min(4 * quad, ${size - 4}))`
    : four((i) => `${name}(at + min(4 * quad + ${i}, ${size - 1}) * ${step})`);
  const inside = traits.aligned
    ? `vec4(4 * quad < ${size})`
    : `(4 * quad + vec4(0, 1, 2, 3) < vec4(${size}))`;
  return `fn nearest_${name}(row: i32, quad: i32) -> vec4f {
    let at = ${name}_at + min(row, ${lengthOf(name)} - 1) * p.${name}_step3;
    return ${values};
  }
  fn trimmed_${name}(values: vec4f, row: i32, quad: i32) -> vec4f {
    return select(vec4f(), values, ${inside} & vec4(row < ${lengthOf(name)}));
  }
  fn load_${name}(row: i32, quad: i32) -> vec4f { return trimmed_${name}(nearest_${name}(row, quad), row, quad); }`;
}

/** A long loop runs in stages, each of which goes on from what the last one stored. */
function writer(name: Matrix, traits: Traits): string {
  const size = sizeOf(name, traits);
  const store = traits.aligned
    ? `set_${name}4(at, values);`
    : `for (var i = 0; i < min(4, ${size} - 4 * quad); i++) { set_${name}(at + i, values[i]); }`;
  return `${loader(name, traits, "1")}
  fn store_${name}(row: i32, quad: i32, values: vec4f) {
    let at = ${name}_at + row * p.${name}_step3 + 4 * quad;
    if (row < ${lengthOf(name)} && 4 * quad < ${size}) { ${store} }
  }`;
}

/** `enter` points every tensor at one head of the queries. `layer` counts heads through the whole batch. */
function entrance(names: string[]): string {
  const point = (name: string): string =>
    `${name}_at = batch / p.minor * p.${name}_step0 + batch % p.minor * p.${name}_step1 +
      head${isPerKey(name) ? " / p.sharing" : ""} * p.${name}_step2;`;
  return `${names.map((name) => `var<private> ${name}_at: i32;`).join("\n")}
  var<private> first_row: i32;
  fn enter(layer: i32) {
    let batch = layer / p.heads;
    let head = layer % p.heads;
    first_row = layer * p.queries;
    ${names.map(point).join("\n")}
  }`;
}

/** As in PyTorch a mask is added, so that it does not hide a NaN, whereas `is_causal` does. */
function scoring({ pass, mask, drops }: Traits): string {
  const [queries, keys] = pass === "keys" ? ["p.end", "p.keys"] : ["p.queries", "p.end"];
  const entry =
    "mask(mask_at + min(query, p.queries - 1) * p.mask_step3 + min(key, p.keys - 1) * p.mask_step4)";
  const bias = { boolean: ` + select(-infinity(), 0.0, ${entry} != 0)`, additive: ` + ${entry}` };
  const draw = "uniform_f32((first_row + query) * p.keys + key, p.seed)";
  return `
  // A row's peak starts here and not at minus infinity, whose difference from itself is NaN.
  const LOWEST = -0x1.fffffep127f;
  fn logit(score: f32, query: i32, key: i32) -> f32 {
    let last = select(-1, min(query + p.ahead, ${keys} - 1), query < ${queries});
    return select(-infinity(), score * p.scale${mask ? bias[mask] : ""}, key <= last);
  }
  fn dropped(value: f32, query: i32, key: i32) -> f32 {
    return value${drops ? ` * select(0.0, p.boost, ${draw} < p.keep)` : ""};
  }
  fn reciprocal(total: f32) -> f32 { return select(1.0 / total, 0.0, eq_f32(total, 0.0)); }`;
}

/** For each query, the largest logit and the sum of the exponentials of the logits less that. */
const TOTALS = `
fn earlier_totals(query: i32) -> vec2f {
  if (p.start == 0) { return vec2(LOWEST, 0.0); }
  let at = 2 * (first_row + min(query, p.queries - 1));
  return vec2(totals(at), totals(at + 1));
}
fn store_totals(query: i32, peak: f32, total: f32) {
  if (query >= p.queries) { return; }
  set_totals(2 * (first_row + query), peak);
  set_totals(2 * (first_row + query) + 1, total);
}`;

/** For each query, its peak, the reciprocal of its total, and its output's product with that output's gradient. */
const SUMMARY = `
fn summary_of(query: i32) -> vec4f { return summary4(4 * (first_row + min(query, p.queries - 1))); }`;

export function sharedFunctions(traits: Traits): string {
  const { pass, mask } = traits;
  return [
    entrance([...READ[pass], ...WRITTEN[pass], ...(mask ? ["mask"] : [])]),
    ...READ[pass].map((name) => loader(name, traits, `p.${name}_step4`)),
    ...WRITTEN[pass].map((name) => writer(name, traits)),
    scoring(traits),
    pass === "output" ? TOTALS : SUMMARY,
  ].join("\n");
}

/** One way to deal a pass out to threads. */
export interface Scheme {
  /** Tells apart what `source` depends on besides the traits. */
  name: string;
  /** How many rows of the result a workgroup computes. */
  rows: number;
  /** How many turns its loops take for each row that it visits. */
  turnsPerRow: number;
  source(): string;
}

/**
 * Finds a workgroup's `first` row, and the rows from `start` to before `end` that it visits. Under `is_causal` the
 * late queries and the early keys have the most to do, so they go first.
 */
export function locate(pass: Pass, rows: number): string {
  const [block, start, end] =
    pass === "keys"
      ? ["group / p.layers", "max(p.start, first - p.ahead)", "p.end"]
      : ["p.blocks - 1 - group / p.layers", "p.start", `min(p.end, first + ${rows} + p.ahead)`];
  return `if (group >= p.blocks * p.layers) { return; }
    let layer = group % p.layers${pass === "keys" ? " * p.sharing" : ""};
    let first = (${block}) * ${rows};
    let start = ${start};
    let end = ${end};
    enter(layer);`;
}

/**
 * In place of `locate`, runs `body` for each block of keys that the workgroup's hand is dealt. The deals go to and fro,
 * which evens out the work under `is_causal`.
 */
export const forEachDealt = (rows: number, body: string): string => `
  if (group >= p.hands * p.layers) { return; }
  let layer = group % p.layers * p.sharing;
  let hand = group / p.layers;
  let end = p.end;
  for (var deal = p.first_deal; deal < p.end_deal; deal++) {
    let first = (deal * p.hands + select(hand, p.hands - 1 - hand, deal % 2 == 1)) * ${rows};
    if (first >= p.keys) { break; }
    let start = max(p.start, first - p.ahead);
    enter(layer);
    ${body}
    storageBarrier();
  }`;

/** Runs `body` for each head of the queries that the workgroup's rows meet. */
export const forEachHead = (pass: Pass, body: string): string =>
  pass === "keys"
    ? `for (var member = 0; member < p.sharing; member++) { enter(layer + member); ${body} }`
    : body;
