/** Attention for software adapters: a thread computes one row of the result, and shares nothing. */

import { main } from "../launch";
import {
  forEachHead,
  locate,
  type Matrix,
  type Pass,
  quadsOf,
  type Scheme,
  type Traits,
  WRITTEN,
} from "./terms";

const THREADS = 16;

function source(traits: Traits): string {
  const { pass } = traits;
  const eachQuad = (name: Matrix, line: string): string =>
    `for (var i = 0; i < ${quadsOf(name, traits)}; i++) { ${line} }`;
  const eachSum = (line: (name: Matrix) => string): string =>
    WRITTEN[pass].map((name) => eachQuad(name, line(name))).join("\n");
  const product = (name: string, ofQuery: Matrix, ofKey: Matrix): string => `var ${name} = 0.0;
    ${eachQuad(ofKey, `${name} += dot(load_${ofQuery}(query, i), load_${ofKey}(key, i));`)}`;
  const [own, visited] = pass === "keys" ? ["key", "query"] : ["query", "key"];
  const visit = (body: string): string =>
    forEachHead(
      pass,
      `for (var ${visited} = start; ${visited} < end; ${visited}++) {
        ${product("score", "q", "k")}
        score = logit(score, query, key);
        ${body}
      }`,
    );
  const backward = (adding: string): string => `
    if (p.start > 0) { ${eachSum((name) => `${name}_sum[i] = load_${name}(${own}, i);`)} }
    ${visit(`${product("pull", "grad", "v")}
      let row = summary_of(query);
      let weight = exp_f32(score - row.x) * row.y;
      let slope = weight * (dropped(pull, query, key) - row.z) * p.scale;
      ${adding}`)}
    ${eachSum((name) => `store_${name}(${own}, i, ${name}_sum[i]);`)}`;
  const bodies: Record<Pass, () => string> = {
    output: () => `var peak = earlier_totals(query).x;
      var total = earlier_totals(query).y;
      if (p.start > 0) { ${eachQuad("out", "out_sum[i] = load_out(query, i) * total;")} }
      ${visit(`let fade = exp_f32(min(peak - score, 0.0));
        peak = max(peak, score);
        let weight = exp_f32(score - peak);
        total = total * fade + weight;
        let kept = dropped(weight, query, key);
        ${eachQuad("out", "out_sum[i] = out_sum[i] * fade + kept * load_v(key, i);")}`)}
      ${eachQuad("out", "store_out(query, i, out_sum[i] * reciprocal(total));")}
      store_totals(query, peak, total);`,
    queries: () => backward(eachQuad("dq", "dq_sum[i] += slope * load_k(key, i);")),
    keys: () =>
      backward(`let kept = dropped(weight, query, key);
        ${eachQuad("dk", "dk_sum[i] += slope * load_q(query, i);")}
        ${eachQuad("dv", "dv_sum[i] += kept * load_grad(query, i);")}`),
  };
  return main(
    THREADS,
    `${locate(pass, THREADS)}
    let ${own} = first + local;
    ${WRITTEN[pass].map((name) => `var ${name}_sum: array<vec4f, ${quadsOf(name, traits)}>;`).join("\n")}
    ${bodies[pass]()}`,
  );
}

export const barrierFree = (traits: Traits): Scheme => ({
  name: "barrier-free",
  rows: THREADS,
  turnsPerRow: 2 * (quadsOf("k", traits) + quadsOf("v", traits)),
  source: () => source(traits),
});
