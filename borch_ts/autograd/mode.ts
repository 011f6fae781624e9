/** The modes that blocks such as `no_grad` set. */

import type { DType } from "../dtype";

/** Ops are recorded for a backward pass while it is `enabled`, unless in `inference`. */
export const gradMode = { enabled: true, inference: false };

/** Until a program uses `inference_mode`, no op need look for its tensors. */
export const inferenceTensors = { exist: false };

export const recordsOps = (): boolean => gradMode.enabled && !gradMode.inference;

/** The lower precision in which products run, if any. */
export const autocast = { dtype: null as DType | null };

/** Whether the backward pass stops at the first gradient that holds a NaN. */
export const anomalyMode = { enabled: false };

export function withGradMode<T>(enabled: boolean, body: () => T): T {
  const before = gradMode.enabled;
  gradMode.enabled = enabled;
  try {
    return body();
  } finally {
    gradMode.enabled = before;
  }
}

export const noGrad = <T>(body: () => T): T => withGradMode(false, body);
