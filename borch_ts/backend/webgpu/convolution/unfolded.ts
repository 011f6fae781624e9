/**
 * A convolution and its two gradients as matrix products of an image that is never unfolded.
 *
 * The `line` and the `step` of an element are each an offset followed by a coordinate on every spatial
 * axis. Their sum says where the element lies and whether it is padding. Groups are the product's batches.
 */

import { contiguousStrides, product, range } from "../../../shape";
import { type Convolution, type ConvolutionPart, reachOf, type Sliding } from "../../kernels/sliding";
import { type Gemm, type Side, STYLES } from "../gemm";
import { declareVariants } from "../variants";
import { listed, unravel } from "../wgsl/coordinates";
import { each, geometryOf } from "./shared";

type Plan = Pick<Gemm, "sizes" | "countsAs" | "describe"> & { integers?: Gemm["integers"] };

const axesOf = ({ kernel }: Sliding): number[] => range(kernel.length);

/** Returns `base` moved by `coordinates`, whose strides are `steps`, and the coordinates themselves. */
function place(base: string, coordinates: string[], steps: readonly (string | number)[]): string {
  const moves = coordinates.map((_, axis) => ` + c${axis} * ${steps[axis]}`);
  return `${coordinates.map((code, axis) => `let c${axis} = ${code};`).join("\n")}
    return vec4i(${base}${moves.join("")}, ${range(3).map((axis) => (axis < coordinates.length ? `c${axis}` : 0))});`;
}

type Limits = readonly (string | number)[];

/** Whether the coordinates of `line + step` are within their limits. Negative ones wrap to large ones. */
const within = (limits: Limits): string =>
  limits.map((limit, axis) => `(u32(line[${axis + 1}] + step[${axis + 1}]) < u32(${limit}))`).join(" & ");

/** Reads `name`, or zero where a coordinate is outside its limit. */
function load(name: string, limits: Limits = []): string {
  const element = `${name}(line.x + step.x)`;
  return `return ${limits.length === 0 ? element : `select(0.0, ${element}, ${within(limits)})`};`;
}

function leavesImage({ image, grid, kernel, stride, padding, dilation }: Sliding): boolean {
  return image.some(
    (size, axis) =>
      padding[axis] > 0 || (grid[axis] - 1) * stride[axis] + reachOf(kernel[axis], dilation[axis]) > size,
  );
}

/** The unfolded image, whose two indices are a place of the kernel and a tap of one channel. */
function unfoldedImage(sliding: Sliding, lineIs: "place" | "tap"): Side {
  const { kernel, stride, dilation } = sliding;
  const axes = axesOf(sliding);
  const steps = listed("extent_step", axes);
  const ofPlace = (index: string, base: string): string =>
    unravel(index, "sample", "o", listed("grid", axes)) +
    place(
      `${base} + sample * p.groups * p.channels * p.pixels`,
      axes.map((axis) => `o${axis} * ${stride[axis]} - p.padding${axis}`),
      steps,
    );
  const ofTap = (index: string, base: string): string =>
    unravel(index, "channel", "t", kernel) +
    place(
      `${base} + channel * p.pixels`,
      axes.map((axis) => `t${axis} * ${dilation[axis]}`),
      steps,
    );
  const [line, step] = lineIs === "place" ? [ofPlace, ofTap] : [ofTap, ofPlace];
  return {
    line: line("line", "batch * p.channels * p.pixels"),
    step: step("k", "0"),
    load: load("image", leavesImage(sliding) ? listed("extent", axes) : []),
    alongK: lineIs === "tap",
  };
}

const unfoldingVariant = declareVariants("convolution", ["features", "weight"], ["inside", "padded"], STYLES);
const imageVariant = declareVariants("convolution/image", ["even-taps", "uneven-taps"], STYLES);

const unfolds =
  (part: "features" | "weight", sliding: Sliding): Gemm["countsAs"] =>
  (style) =>
    unfoldingVariant(part, leavesImage(sliding) ? "padded" : "inside", style);

const biasOf = ({ bias }: Convolution): string | undefined => (bias ? "bias(batch * p.m + m)" : undefined);

function planFeatures(convolution: Convolution): Plan {
  const { image, weight, groups, sliding } = convolution;
  const [m, n] = [weight.shape[0] / groups, image.shape[0] * product(sliding.grid)];
  return {
    sizes: { m, n, k: product(weight.shape.slice(1)), batches: groups },
    countsAs: unfolds("features", sliding),
    describe: () => ({
      a: {
        line: "return vec4i((batch * p.m + line) * p.k);",
        step: "return vec4i(k);",
        load: load("weight"),
        alongK: true,
      },
      b: unfoldedImage(sliding, "place"),
      rowAt: "(batch * p.m + m) * p.places",
      columnAt: "n + n / p.places * (p.groups * p.m - 1) * p.places",
      addend: biasOf(convolution),
    }),
  };
}

function planWeight({ image, weight, groups, sliding }: Convolution): Plan {
  const [m, k] = [weight.shape[0] / groups, image.shape[0] * product(sliding.grid)];
  return {
    sizes: { m, n: product(weight.shape.slice(1)), k, batches: groups },
    countsAs: unfolds("weight", sliding),
    describe: () => ({
      a: {
        line: "return vec4i((batch * p.m + line) * p.places);",
        step: "return vec4i(k + i32(u32(k) / u32(p.places)) * (p.groups * p.m - 1) * p.places);",
        load: load("features"),
        alongK: true,
      },
      b: unfoldedImage(sliding, "tap"),
      rowAt: "(batch * p.m + m) * p.n",
      columnAt: "n",
    }),
  };
}

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

const phaseAlong = (axis: number): string => `(batch / p.phase_step${axis} % p.phases${axis})`;

/** The coordinate of a phase's `index`th pixel. A phase with one fewer than the others repeats its last. */
function pixelAlong({ stride }: Sliding, axis: number, index: string): string {
  const last = `(p.extent${axis} - 1 - ${phaseAlong(axis)}) / ${stride[axis]}`;
  return `(min(${index} / p.cell_step${axis} % p.cells${axis}, ${last}) * ${stride[axis]} + ${phaseAlong(axis)})`;
}

/**
 * Only every `period`th tap can land on a given pixel, and which ones depends on its phase: its
 * coordinate modulo the stride. Each phase is a batch of its own, which skips the other taps.
 * Along an uneven axis, a phase has the most taps, one fewer, or none.
 */
function planImage(convolution: Convolution): Plan {
  const { weight, features, groups, sliding } = convolution;
  const { image, kernel, stride, dilation } = sliding;
  const axes = axesOf(sliding);
  const period = axes.map((axis) => stride[axis] / gcd(stride[axis], dilation[axis]));
  const taps = axes.map((axis) => Math.ceil(kernel[axis] / period[axis]));
  const phases = axes.map((axis) => Math.min(stride[axis], image[axis]));
  const cells = axes.map((axis) => Math.ceil(image[axis] / stride[axis]));
  const uneven = axes.filter(
    (axis) => taps[axis] * stride[axis] !== kernel[axis] || period[axis] < stride[axis],
  );
  const describe: Gemm["describe"] = () => {
    const pixelAt = axes
      .map((axis) => ` + ${pixelAlong(sliding, axis, "n")} * p.extent_step${axis}`)
      .join("");
    // A phase that no tap reaches starts beyond the kernel.
    const firstTap = (axis: number): string => `for (var t = 0; t < ${period[axis]}; t++) {
        if ((${phaseAlong(axis)} + p.padding${axis} + t * ${dilation[axis] * (stride[axis] - 1)}) % ${stride[axis]} == 0) { return t; }
      }
      return ${kernel[axis]};`;
    const tapsAlong = (axis: number): string =>
      `((${kernel[axis] + period[axis] - 1} - find_first${axis}(batch)) / ${period[axis]})`;
    // Two divisions by constants cost less than one by a variable.
    const peel = (axis: number): string => {
      const [most, fewer] = [taps[axis], Math.max(taps[axis] - 1, 1)];
      const lacksOne =
        uneven.includes(axis) && `first${axis} + ${(most - 1) * period[axis]} >= ${kernel[axis]}`;
      const by = (operator: string): string =>
        `select(rest ${operator} ${most}u, rest ${operator} ${fewer}u, ${lacksOne})`;
      return `let t${axis} = i32(${by("%")}); rest = ${by("/")};`;
    };
    const [tapSteps, gridSteps, tapCount] = [
      contiguousStrides(kernel),
      listed("grid_step", axes),
      product(kernel),
    ];
    const tap = `var rest = u32(k); ${each(axes.toReversed(), peel)} let source = i32(rest);`;
    return {
      a: {
        line: place(
          `(batch / p.phase_count * p.filters * p.m + line) * ${tapCount}`,
          axes.map((axis) => `first${axis}`),
          tapSteps,
        ),
        step: `${tap}${place(
          `source * p.m * ${tapCount}`,
          axes.map((axis) => `t${axis} * ${period[axis]}`),
          tapSteps,
        )}`,
        load: load("weight"),
        alongK: tapCount > 1,
      },
      b: {
        line: place(
          "(line / p.cell_count * p.groups + batch / p.phase_count) * p.filters * p.places",
          axes.map(
            (axis) =>
              `(${pixelAlong(sliding, axis, "line")} + p.padding${axis} - first${axis} * ${dilation[axis]}) / ${stride[axis]}`,
          ),
          gridSteps,
        ),
        step: `${tap}${place(
          "source * p.places",
          axes.map((axis) => `t${axis} * ${(-period[axis] * dilation[axis]) / stride[axis]}`),
          gridSteps,
        )}`,
        load: load("features", listed("grid", axes)),
        alongK: false,
      },
      perBatch: Object.fromEntries(axes.map((axis) => [`first${axis}`, firstTap(axis)])),
      terms: uneven.length > 0 ? `return p.filters * ${axes.map(tapsAlong).join(" * ")};` : undefined,
      isTerm: within(listed("grid", axes)),
      repeatsColumns: axes.some((axis) => image[axis] > stride[axis] && image[axis] % stride[axis] > 0),
      rowAt: "(batch / p.phase_count * p.m + m) * p.pixels",
      columnAt: `n / p.cell_count * p.groups * p.m * p.pixels${pixelAt}`,
      addend: convolution.bias ? "bias(batch / p.phase_count * p.m + m)" : undefined,
    };
  };
  return {
    sizes: {
      m: weight.shape[1],
      n: features.shape[0] * product(cells),
      k: (weight.shape[0] / groups) * product(taps),
      batches: groups * product(phases),
    },
    integers: {
      phases,
      phase_step: contiguousStrides(phases),
      phase_count: product(phases),
      cells,
      cell_step: contiguousStrides(cells),
      cell_count: product(cells),
    },
    countsAs: (style) => imageVariant(uneven.length > 0 ? "uneven-taps" : "even-taps", style),
    describe,
  };
}

const PLANS = { features: planFeatures, weight: planWeight, image: planImage };

export function unfoldedGemm(convolution: Convolution, wanted: ConvolutionPart): Gemm {
  const { sliding } = convolution;
  const { sizes, integers, countsAs, describe } = PLANS[wanted](convolution);
  return {
    name: `convolution_${wanted}`,
    variant: `${sliding.kernel}/${sliding.stride}/${sliding.dilation}/${leavesImage(sliding)}`,
    sizes,
    countsAs,
    integers: { ...geometryOf(convolution), ...integers },
    describe,
  };
}
