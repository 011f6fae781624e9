/** Sorting and selection in JavaScript, a row at a time. */

import { rowStart } from "../kernels/rows";
import type { Sort } from "../kernels/sort";

export function sortOnCpu({ input, rows, descending, keep, values, indices }: Sort): void {
  const from = input.storage.host(input);
  const [sorted, origins] = [values.storage.hostForWrite(), indices.storage.hostForWrite()];
  const keys: (number | bigint)[] = [];
  const ascending = (a: number, b: number): number => {
    const [left, right] = [keys[a], keys[b]];
    if (left < right) return -1;
    return left > right ? 1 : Number(Number.isNaN(left)) - Number(Number.isNaN(right));
  };
  const compare = descending ? (a: number, b: number) => ascending(b, a) : ascending;
  const keptRows = { ...rows, length: keep };
  for (let row = 0; row < rows.count; row++) {
    const [start, to] = [input.offset + rowStart(rows, row), rowStart(keptRows, row)];
    let order: number[] = [];
    let worstKept = -1;
    for (let i = 0; i < rows.length; i++) {
      keys[i] = from[start + i * rows.step];
      if (worstKept >= 0 && compare(i, worstKept) >= 0) continue;
      // Pruning the candidates now and then makes a short selection from a long row linear.
      if (order.push(i) < 4 * keep) continue;
      order = order.sort(compare).slice(0, keep);
      worstKept = order[keep - 1];
    }
    order.sort(compare);
    for (let i = 0; i < keep; i++) {
      sorted[to + i * rows.step] = keys[order[i]];
      origins[to + i * rows.step] = BigInt(order[i]);
    }
  }
}
