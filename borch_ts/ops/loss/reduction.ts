/** How a loss over many elements becomes one number. */

import { ValueError } from "../../errors";
import { type Shape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { warn } from "../../warnings";

export type Reduction = "none" | "mean" | "sum";

/** The reduction that was asked for, by name or by the two flags that old code passes in its place. */
export function reductionOf(
  reduction: string,
  sizeAverage: boolean | null = null,
  reduce: boolean | null = null,
): Reduction {
  if (sizeAverage !== null || reduce !== null) {
    const meant = reduce === false ? "none" : sizeAverage === false ? "sum" : "mean";
    warn(`size_average and reduce args will be deprecated, please use reduction='${meant}' instead.`);
    return meant;
  }
  if (reduction === "none" || reduction === "mean" || reduction === "sum") return reduction;
  throw new ValueError(`${reduction} is not a valid value for reduction`);
}

export function reduceLosses(losses: Tensor, reduction: Reduction): Tensor {
  return reduction === "none" ? losses : reduction === "sum" ? losses.sum() : losses.mean();
}

export const showSize = (shape: Shape): string => `torch.Size(${showShape(shape)})`;
