/** Pooling with a thread for each window, and its gradient with a thread for each pixel: no atomics. */

import type { Lane } from "../../dtype";
import { contiguousStrides, product, range } from "../../shape";
import type { Pooling, Windows } from "../kernels/pooling";
import { reachOf } from "../kernels/sliding";
import type { Strided } from "../storage";
import { launchLooping, main } from "./launch";
import { type Carry, needsStages } from "./stages";
import { declareVariants } from "./variants";
import { OPERANDS_PER_STEP } from "./weight";
import { listed, unravel } from "./wgsl/coordinates";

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

/** One axis of a box: its coordinate's name, its half-open range, and the step between its points. */
type Edge = [name: string, span: string, step: number];

/** Runs `body` at the points of a box in row-major order. A stage takes its own run of them. */
function eachPoint(edges: Edge[], body: string, carry: Carry | null, totals: Record<string, Lane>): string {
  const spans = edges.map(([, span], axis) => `let span${axis} = ${span};`).join("\n");
  if (!carry) {
    const nest = (inside: string, [name, , step]: Edge, axis: number): string =>
      `for (var ${name} = span${axis}.x; ${name} < span${axis}.y; ${name} += ${step}) { ${inside} }`;
    return spans + edges.reduceRight(nest, body);
  }
  const sizes = edges.map(
    ([, , step], axis) => `(max(span${axis}.y - span${axis}.x + ${step - 1}, 0) / ${step})`,
  );
  const loop = `for (var point = p.stage_start; point < min(p.stage_end, ${sizes.join(" * ")}); point++) {
    ${unravel("point", "beyond", "t", sizes)}
    ${edges.map(([name, , step], axis) => `let ${name} = span${axis}.x + t${axis} * ${step};`).join("\n")}
    ${body}
  }`;
  return spans + carry.around(loop, totals);
}

function forwardSource({ winners, windows }: Pooling, axes: number[], carry: Carry | null): string {
  const edges = axes.map((axis): Edge => [`x${axis}`, `pixels${axis}(o${axis})`, windows.dilation[axis]]);
  const inside = axes.map((axis) => `u32(x${axis}) < u32(p.extent${axis})`).join(" && ");
  const read = `let pixel = ${flat("x", "image_step", axes)}; let value = image(plane * p.pixels + pixel);`;
  const eachPixel = (body: string, totals: Record<string, Lane>): string =>
    eachPoint(edges, `if (${inside}) { ${read} ${body} }`, carry, totals);
  const start = unravel("thread", "plane", "o", listed("grid", axes));
  if (!winners) {
    return `${start} var total = 0.0; ${eachPixel("total += value;", { total: "f32" })}
      set_pooled(thread, total / ${divisorOf(windows, axes)});`;
  }
  const compare = "if (winner < 0 || value > best || isnan_f32(value)) { best = value; winner = pixel; }";
  return `${start} var best = -infinity(); var winner = -1;
    ${eachPixel(compare, { best: "f32", winner: "i32" })}
    set_pooled(thread, best);
    set_winners(thread, max(winner, 0));`;
}

function backwardSource({ winners, windows }: Pooling, axes: number[], carry: Carry | null): string {
  const share = winners
    ? "select(0.0, pooled(at), winners(at) == thread - plane * p.pixels)"
    : `pooled(at) / ${divisorOf(windows, axes)}`;
  const edges = axes.map((axis): Edge => [`o${axis}`, `windows${axis}(x${axis})`, 1]);
  const add = `let at = plane * p.places + ${flat("o", "grid_step", axes)}; total += ${share};`;
  return `${unravel("thread", "plane", "x", listed("extent", axes))}
    var total = 0.0; ${eachPoint(edges, add, carry, { total: "f32" })} set_out(thread, total);`;
}

/** Along one axis, the most pixels in a window; or, going backward, the most windows that hold a pixel. */
function mostPoints(windows: Windows, axis: number, backward: boolean): number {
  const { adaptive, image, grid, kernel, stride, dilation } = windows;
  const [from, to] = backward ? [grid[axis], image[axis]] : [image[axis], grid[axis]];
  if (adaptive) return Math.min(Math.ceil(from / to) + 1, from);
  return backward
    ? Math.min(Math.ceil(reachOf(kernel[axis], dilation[axis]) / stride[axis]), from)
    : kernel[axis];
}

const poolingVariant = declareVariants(
  "pool",
  ["max", "average"],
  ["forward", "backward"],
  ["whole", "staged"],
);

export function poolOnGpu(pooling: Pooling, backward: boolean): void {
  const { image, pooled, winners, windows } = pooling;
  const { adaptive, kernel, stride, dilation, grid, padding, divisor } = windows;
  const axes = range(grid.length);
  const results: Record<string, Strided> = winners ? { pooled, winners } : { pooled };
  const count = product((backward ? image : pooled).shape);
  const fixed = typeof divisor === "number";
  const turns = product(axes.map((axis) => mostPoints(windows, axis, backward)));
  const kind = winners ? "max" : "average";
  poolingVariant(kind, backward ? "backward" : "forward", needsStages(turns) ? "staged" : "whole").runs++;
  launchLooping({
    name: `${kind}_pool${backward ? "_backward" : ""}`,
    variant: `${adaptive}/${kernel}/${stride}/${dilation}/${fixed || divisor}`,
    source: (carry) =>
      axes.map((axis) => rangeFunctions(windows, axis)).join("\n") +
      main(
        THREADS,
        `if (thread >= p.count) { return; }\n${(backward ? backwardSource : forwardSource)(pooling, axes, carry)}`,
      ),
    inputs: backward ? results : { image },
    outputs: backward ? { out: image } : results,
    takesEpilogue: backward && image.dtype === "float32",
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
    threads: count,
    work: (count * (turns + 1)) / OPERANDS_PER_STEP,
    turns,
  });
}
