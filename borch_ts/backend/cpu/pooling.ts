/** Pooling in JavaScript: the windows of one plane are listed once, and every plane follows the list. */

import { product } from "../../shape";
import type { Pooling, Windows } from "../kernels/pooling";
import type { Strided } from "../storage";

type Floats = Float32Array | Float64Array;

/** Window `o` holds `pixels` from `ends[o - 1]` up to `ends[o]`. */
interface Plan {
  pixels: Int32Array;
  ends: Int32Array;
  divisors: Float64Array;
}

/** The pixels of window `o` along `axis`, and how many of its taps lie on the image or its padding. */
function windowAlong(windows: Windows, axis: number, o: number): { inside: number[]; padded: number } {
  const [size, places] = [windows.image[axis], windows.grid[axis]];
  const { adaptive, kernel, stride, padding, dilation } = windows;
  const first = adaptive ? Math.floor((o * size) / places) : o * stride[axis] - padding[axis];
  const taps = adaptive ? Math.ceil(((o + 1) * size) / places) - first : kernel[axis];
  const all = Array.from({ length: taps }, (_, tap) => first + tap * dilation[axis]);
  return {
    inside: all.filter((x) => x >= 0 && x < size),
    padded: Math.min(taps, size + padding[axis] - first),
  };
}

function planOf(windows: Windows): Plan {
  let plan: Plan = { pixels: Int32Array.of(0), ends: Int32Array.of(1), divisors: Float64Array.of(1) };
  windows.grid.forEach((places, axis) => {
    const along = Array.from({ length: places }, (_, o) => windowAlong(windows, axis, o));
    const pixels = new Int32Array(
      plan.pixels.length * along.reduce((all, { inside }) => all + inside.length, 0),
    );
    const [ends, divisors] = [
      new Int32Array(plan.ends.length * places),
      new Float64Array(plan.ends.length * places),
    ];
    for (let outer = 0, start = 0, o = 0, filled = 0; outer < plan.ends.length; start = plan.ends[outer++]) {
      for (const { inside, padded } of along) {
        for (let i = start; i < plan.ends[outer]; i++) {
          for (const x of inside) pixels[filled++] = plan.pixels[i] * windows.image[axis] + x;
        }
        divisors[o] = plan.divisors[outer] * (windows.divisor === "padded" ? padded : inside.length);
        ends[o++] = filled;
      }
    }
    plan = { pixels, ends, divisors };
  });
  if (typeof windows.divisor === "number") plan.divisors.fill(windows.divisor);
  return plan;
}

function findMax({ pixels, ends }: Plan, image: Floats, pooled: Floats, winners: Int32Array): void {
  for (let o = 0, i = 0; o < ends.length; o++) {
    let best = -Infinity;
    let winner = i < ends[o] ? pixels[i] : 0;
    for (const end = ends[o]; i < end; i++) {
      const value = image[pixels[i]];
      if (value > best || Number.isNaN(value)) {
        best = value;
        winner = pixels[i];
      }
    }
    pooled[o] = best;
    winners[o] = winner;
  }
}

function average({ pixels, ends, divisors }: Plan, image: Floats, pooled: Floats): void {
  for (let o = 0, i = 0; o < ends.length; o++) {
    let total = 0;
    for (const end = ends[o]; i < end; i++) total += image[pixels[i]];
    pooled[o] = total / divisors[o];
  }
}

function spreadEvenly({ pixels, ends, divisors }: Plan, image: Floats, pooled: Floats): void {
  for (let o = 0, i = 0; o < ends.length; o++) {
    const share = pooled[o] / divisors[o];
    for (const end = ends[o]; i < end; i++) image[pixels[i]] += share;
  }
}

function giveToWinners(image: Floats, pooled: Floats, winners: Int32Array): void {
  for (let o = 0; o < pooled.length; o++) image[winners[o]] += pooled[o];
}

function planesOf<T extends Floats | Int32Array>(tensor: Strided, size: number, written: boolean) {
  const values = written ? tensor.storage.hostForWrite() : tensor.storage.host();
  return (plane: number) =>
    values.subarray(tensor.offset + plane * size, tensor.offset + (plane + 1) * size) as T;
}

export function poolOnCpu({ image, pooled, winners, windows }: Pooling, backward: boolean): void {
  const [pixels, places] = [product(windows.image), product(windows.grid)];
  const [imageAt, pooledAt] = [
    planesOf<Floats>(image, pixels, backward),
    planesOf<Floats>(pooled, places, !backward),
  ];
  const winnersAt = winners && planesOf<Int32Array>(winners, places, !backward);
  let plan: Plan | undefined;
  for (let plane = product(image.shape) / pixels - 1; plane >= 0; plane--) {
    if (winnersAt && backward) {
      giveToWinners(imageAt(plane), pooledAt(plane), winnersAt(plane));
      continue;
    }
    plan ??= planOf(windows);
    if (winnersAt) findMax(plan, imageAt(plane), pooledAt(plane), winnersAt(plane));
    else (backward ? spreadEvenly : average)(plan, imageAt(plane), pooledAt(plane));
  }
}
