/** What the panel and the speed test's worker say to each other. */

/** The kernel's script runs the speed test, and no Python, in a worker of this name. */
export const SPEED_TEST = "speed test";

export const SPEED_BATCHES = { small: 16, large: 256 };

export interface Speeds {
  productSize: number;
  productFlops: number;
  /** In images a second. */
  smallBatches: number;
  largeBatches: number;
  readSeconds: number;
}

export interface SpeedTest {
  measure(backend: "webgpu" | "cpu"): Promise<Speeds>;
}
