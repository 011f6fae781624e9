/** Pooling with a thread for each window, and its gradient with a thread for each pixel: no atomics. */

import { contiguousStrides, product, range } from "../../shape";
import type { Pooling, Windows } from "../spatial/pooling";
import { reachOf } from "../spatial/sliding";
import type { Strided } from "../storage";
import { listed, unravel } from "./coordinates";
import { launch, main } from "./launch";

const THREADS = 256;

/** Along one axis, the half-open ranges of a window's pixels and of the windows that may hold a pixel. */
function rangeFunctions({ adaptive, kernel, stride, dilation }: Windows, axis: number): string {
  const [size, places, padding] = [`p.extent${axis}`, `p.grid${axis}`, `p.padding${axis}`];
  const [reach, step] = [reachOf(kernel[axis], dilation[axis]), stride[axis]];
  const share = (i: string, from: string, to: string): string =>
    `vec2i(${i} * ${to} / ${from}, ((${i} + 1) * ${to} + ${from} - 1) / ${from})`;
  const pixels = adaptive ? share("o", places, size) : `vec2i(0, ${reach}) + (o * ${step} - ${padding})`;
  const windows = adaptive
    ? share("x", size, places)
    : `vec2i(max(x + ${padding} + ${step - reach}, 0) / ${step}, min((x + ${padding}) / ${step} + 1, ${places}))`;
  return `fn pixels${axis}(o: i32) -> vec2i { return ${pixels}; }
    fn windows${axis}(x: i32) -> vec2i { return ${windows}; }`;
}

/** What the average of the window at `o0`, `o1`, ... divides by. */
function divisorOf({ divisor }: Windows, axes: number[]): string {
  if (typeof divisor === "number") return "f32(p.divisor)";
  const counts = axes.map((axis) => {
    const margin = divisor === "padded" ? `p.padding${axis}` : "0";
    return `(min(pixels${axis}(o${axis}).y, p.extent${axis} + ${margin}) - max(pixels${axis}(o${axis}).x, -${margin}))`;
  });
  return `f32(${counts.join(" * ")})`;
}

const flat = (name: string, steps: string, axes: number[]): string =>
  axes.map((axis) => `${name}${axis} * p.${steps}${axis}`).join(" + ");

function forwardSource({ winners, windows }: Pooling, axes: number[]): string {
  const eachPixel = (body: string): string =>
    axes.reduceRight(
      (inside, axis) => `let span${axis} = pixels${axis}(o${axis});
      for (var x${axis} = span${axis}.x; x${axis} < span${axis}.y; x${axis} += ${windows.dilation[axis]}) {
        if (u32(x${axis}) < u32(p.extent${axis})) { ${inside} }
      }`,
      `let pixel = ${flat("x", "image_step", axes)}; let value = image(plane * p.pixels + pixel); ${body}`,
    );
  const start = unravel("thread", "plane", "o", listed("grid", axes));
  if (!winners) {
    return `${start} var total = 0.0; ${eachPixel("total += value;")}
      set_pooled(thread, total / ${divisorOf(windows, axes)});`;
  }
  return `${start} var best = -infinity(); var winner = -1;
    ${eachPixel("if (winner < 0 || value > best || isnan_f32(value)) { best = value; winner = pixel; }")}
    set_pooled(thread, best);
    set_winners(thread, max(winner, 0));`;
}

function backwardSource({ winners, windows }: Pooling, axes: number[]): string {
  const share = winners
    ? "select(0.0, pooled(at), winners(at) == thread - plane * p.pixels)"
    : `pooled(at) / ${divisorOf(windows, axes)}`;
  const eachWindow = axes.reduceRight(
    (inside, axis) => `let span${axis} = windows${axis}(x${axis});
    for (var o${axis} = span${axis}.x; o${axis} < span${axis}.y; o${axis}++) { ${inside} }`,
    `let at = plane * p.places + ${flat("o", "grid_step", axes)}; total += ${share};`,
  );
  return `${unravel("thread", "plane", "x", listed("extent", axes))}
    var total = 0.0; ${eachWindow} set_image(thread, total);`;
}

export function poolOnGpu(pooling: Pooling, backward: boolean): void {
  const { image, pooled, winners, windows } = pooling;
  const { adaptive, kernel, stride, dilation, grid, padding, divisor } = windows;
  const axes = range(grid.length);
  const results: Record<string, Strided> = winners ? { pooled, winners } : { pooled };
  const count = product((backward ? image : pooled).shape);
  const fixed = typeof divisor === "number";
  launch({
    name: `${winners ? "max" : "average"}_pool${backward ? "_backward" : ""}`,
    variant: `${adaptive}/${kernel}/${stride}/${dilation}/${fixed || divisor}`,
    source: () =>
      axes.map((axis) => rangeFunctions(windows, axis)).join("\n") +
      main(
        THREADS,
        `if (thread >= p.count) { return; }\n${(backward ? backwardSource : forwardSource)(pooling, axes)}`,
      ),
    inputs: backward ? results : { image },
    outputs: backward ? { image } : results,
    integers: {
      count,
      extent: windows.image,
      image_step: contiguousStrides(windows.image),
      pixels: product(windows.image),
      grid,
      grid_step: contiguousStrides(grid),
      places: product(grid),
      padding,
      divisor: fixed ? divisor : 0,
    },
    groups: Math.ceil(count / THREADS),
    work: Math.max(product(image.shape), product(pooled.shape) * product(kernel)),
  });
}
