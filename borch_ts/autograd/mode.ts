/** Whether ops are recorded for a backward pass. */

export const gradMode = { enabled: true };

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
