/**
 * Attention for a few queries and many keys, as when a model writes a token: a workgroup for each query.
 *
 * Each thread scores one key of a block. Then the threads form teams, which share the block out. A team has a thread
 * for each quad of a value and a softmax of its own, so that only the end needs a sum over the workgroup.
 */

import { powerOfTwoFrom } from "../../../shape";
import { main } from "../launch";
import { locate, quadsOf, type Scheme, type Traits } from "./terms";
import { turns, unrolled } from "./unrolling";

const THREADS = 256;
/** A thread waits for this many loads together, which take hardly longer than one. */
const LOADS_AT_ONCE = 16;

function source(traits: Traits): string {
  const team = Math.max(8, powerOfTwoFrom(quadsOf("v", traits)));
  const teams = THREADS / team;
  const share = Math.min(team, LOADS_AT_ONCE);
  const block = teams * share;
  const eachOwnKey = (body: string): string =>
    unrolled("i", share, `let place = i32(i) * ${teams} + own_team; ${body}`);
  const keyQuads = quadsOf("k", traits);
  const term = `dot(load_q(first, i32(i)), load_k(base + local, i32(i)))`;
  return `var<workgroup> logits: array<f32, ${THREADS}>;
  var<workgroup> sums: array<vec4f, ${THREADS}>;
  var<workgroup> team_totals: array<vec2f, ${teams}>;
  ${main(
    THREADS,
    `${locate("output", 1)}
    let own_team = local / ${team};
    let quad = local % ${team};
    var peak = LOWEST;
    var total = 0.0;
    var sum = vec4f();
    if (p.start > 0) {
      peak = earlier_totals(first).x;
      if (own_team == 0) { total = earlier_totals(first).y; sum = load_out(first, quad) * total; }
      storageBarrier();
    }
    for (var base = start; base < end; base += ${block}) {
      var values: array<vec4f, ${share}>;
      ${eachOwnKey("values[i] = nearest_v(base + place, quad);")}
      var score = 0.0;
      if (local < ${block}) { ${turns(keyQuads, LOADS_AT_ONCE, `score += ${term};`)} }
      logits[local] = logit(score, first, base + local);
      workgroupBarrier();
      var top = peak;
      ${eachOwnKey("top = max(top, logits[place]);")}
      let fade = exp_f32(peak - top);
      peak = top;
      total *= fade;
      sum *= fade;
      ${eachOwnKey(`let weight = exp_f32(logits[place] - peak);
        total += weight;
        sum += dropped(weight, first, base + place) * trimmed_v(values[i], base + place, quad);`)}
      workgroupBarrier();
    }
    sums[local] = sum;
    if (quad == 0) { team_totals[own_team] = vec2(peak, total); }
    workgroupBarrier();
    if (own_team > 0) { return; }
    for (var i = 1; i < ${teams}; i++) { peak = max(peak, team_totals[i].x); }
    total = 0.0;
    sum = vec4f();
    for (var i = 0; i < ${teams}; i++) {
      let fade = exp_f32(team_totals[i].x - peak);
      total += team_totals[i].y * fade;
      sum += sums[i * ${team} + quad] * fade;
    }
    store_out(first, quad, sum * reciprocal(total));
    if (quad == 0) { store_totals(first, peak, total); }`,
  )}`;
}

export const decoding = (traits: Traits): Scheme => ({
  name: "decoding",
  rows: 1,
  turnsPerRow: 1,
  source: () => source(traits),
});
