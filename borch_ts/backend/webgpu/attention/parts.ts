/**
 * The queries' gradient in parts. The blocks of keys of a head are dealt out to several "hands", each a workgroup that
 * adds to a part of its own, so that nothing is summed atomically and results are the same in every run.
 */

import { product, type Shape } from "../../../shape";
import type { Strided } from "../../storage";
import { launch, main } from "../launch";
import { tuning } from "../tuning";
import { sizeAt, stepsOf } from "./layouts";

/** Keeps memory linear in the length, also while it is below `tuning.attentionPartBytes`. */
const MOST_COPIES = 16;
/** The keys' and the values' gradients are loaded and stored for each window, which must be worth that. */
const LEAST_WINDOW = 256;
const THREADS = 128;

/** (hands, heads in the batch, a window of queries, features in whole quads), if a block has `height` keys. */
export function shapeOfParts(query: Strided, key: Strided, height: number): Shape {
  const [layers, keyLayers] = [query, key].map(({ shape }) => product(shape.slice(0, -2)));
  const [queries, size] = [sizeAt(query, -2), 4 * Math.ceil(sizeAt(query, -1) / 4)];
  const hands = Math.min(Math.ceil(sizeAt(key, -2) / height), Math.ceil(tuning.attentionGroups / keyLayers));
  const rows = Math.min(MOST_COPIES * queries, tuning.attentionPartBytes / (4 * layers * size));
  const window = LEAST_WINDOW * Math.max(1, Math.floor(rows / hands / LEAST_WINDOW));
  return [hands, layers, rows >= hands * queries ? queries : Math.min(window, queries), size];
}

const SUM = `let quads = p.size / 4 + i32(p.size % 4 > 0);
  let layer = thread / quads / p.rows;
  if (layer >= p.layers) { return; }
  let row = thread / quads % p.rows;
  let feature = thread % quads * 4;
  var sum = vec4f();
  for (var hand = 0; hand < p.hands; hand++) {
    sum += parts4(((hand * p.layers + layer) * p.window + row) * 4 * quads + feature);
  }
  let batch = layer / p.heads;
  let at = batch / p.minor * p.step0 + batch % p.minor * p.step1 + layer % p.heads * p.step2 +
    (p.start + row) * p.step3 + feature;
  for (var i = 0; i < min(4, p.size - feature); i++) { set_dq(at + i, sum[i]); }`;

/** Not a formula, whose shader would depend on the number of hands and so on the length. */
export function sumParts(parts: Strided, dq: Strided, [start, end]: Shape): void {
  const [hands, layers, window, padded] = parts.shape;
  const [minor, heads, size] = [-4, -3, -1].map((dim) => sizeAt(dq, dim));
  const rows = end - start;
  launch({
    name: "attention_parts_backward",
    source: () => main(THREADS, SUM),
    outputs: { dq },
    inputs: { parts },
    vectors: ["parts"],
    integers: { hands, layers, window, start, rows, minor, heads, size, step: stepsOf(dq) },
    groups: Math.ceil((layers * rows * padded) / 4 / THREADS),
    work: hands * layers * rows * padded,
    turns: hands,
  });
}
