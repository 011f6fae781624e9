/** Notes the floating-point operations of products and convolutions, for `FlopCounterMode`. */

import { attempt } from "./waiting";

/** `cause` names the user's op or the node of the graph, and `node` is the id of the node that is being run, or -1. */
export type Count = [kind: string, flops: number, cause: string, node: number];

export const tally = { counts: null as Count[] | null, cause: "", node: -1 };

/** What is counted from now on belongs to the derivative of `node`. */
export function chargeTo(node: { name: string; id: number }): void {
  if (tally.counts) Object.assign(tally, { cause: node.name, node: node.id });
}

export function countMultiplyAdds(kind: "mm" | "addmm" | "bmm" | "convolution", count: number): void {
  const { counts, cause, node } = tally;
  if (!counts) return;
  counts.push([kind, 2 * count, cause, node]);
  if (attempt.running) attempt.undo.push(() => counts.pop());
}

/** For work that has been counted as a whole. */
export function uncounted<T>(body: () => T): T {
  const { counts } = tally;
  tally.counts = null;
  try {
    return body();
  } finally {
    tally.counts = counts;
  }
}
