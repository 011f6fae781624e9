/**
 * Convolutions whose groups have too few channels to fill a product's tile, depthwise ones above all.
 *
 * A thread takes a strip of results along the first spatial axis. They share most of their loads, and
 * neighbouring threads read neighbouring pixels of a row.
 */

import type { Routine } from "../../../schedule/kernel";
import { contiguousStrides, product, range, type Shape } from "../../../shape";
import { FormulaCall } from "../../formula/call";
import { parse } from "../../formula/parse";
import type { Convolution, ConvolutionPart, Sliding } from "../../kernels/sliding";
import type { Strided } from "../../storage";
import { runFormulaOnGpu } from "../formula";
import { type Launch, main, prepare, relaunch } from "../launch";
import { tuning } from "../tuning";
import { declareVariants } from "../variants";
import { OPERANDS_PER_STEP } from "../weight";
import { listed, unravel } from "../wgsl/coordinates";
import { each, geometryOf, sourcesOf, type Way, withScratch } from "./shared";

type Kernel = Omit<Launch, "inputs" | "outputs">;

const THREADS = 64;
const STRIP = 4;
/** A strip of the image's gradient is a whole number of strides. */
const LONGEST_STRIP = 16;
/** The most taps along an axis that are written out, and the most sums of a thread of the weight's gradient. */
const MOST_TAPS = { run: 8, block: 49 };

/** The length of the fewest equal runs that cover `size`. */
const evenRun = (size: number, most: number): number => Math.ceil(size / Math.ceil(size / most));

const variantOf = ({ kernel, stride, dilation }: Sliding): string => `${kernel}/${stride}/${dilation}`;

/** How a strip of one part is made from the other. Coordinates are those of the strip's first result. */
interface Walk {
  source: "image" | "features";
  /** The parameters that hold the sizes of the source's planes and of the result's, and their channels in a group. */
  from: { sizes: string; count: string; channels: string };
  to: { sizes: string; count: string; channels: string };
  strip: number;
  /** A run of taps is a multiple of this, so that each run meets the strip in the same way. */
  period: number;
  /** How far before the result's first row the first strip starts. */
  lead: string;
  /** The source's row under the strip's first result and the run's first tap. */
  firstRow: string;
  /** How many rows beyond that a result meets a tap. A fraction says that it does not. */
  rowOf(result: number, tap: number): number;
  /** On a later axis, defines the source's coordinate `s${axis}` under tap `t${axis}`, or moves on to the next tap. */
  cross(axis: number): string;
  /** The index of a pair of channels in its group's part of the weight. */
  pairOf(result: string): string;
  /** Padding is a zero in the sum, which makes NaN of an infinite weight. A place beyond the grid is no term at all. */
  skipsOutside: boolean;
}

const IMAGE = { sizes: "p.extent", count: "p.pixels", channels: "p.channels" };
const FEATURES = { sizes: "p.grid", count: "p.places", channels: "p.filters" };

const toFeatures = ({ stride, dilation }: Sliding): Walk => ({
  source: "image",
  from: IMAGE,
  to: FEATURES,
  strip: STRIP,
  period: 1,
  lead: "0",
  firstRow: `first * ${stride[0]} - p.padding0 + t0 * ${dilation[0]}`,
  rowOf: (result, tap) => result * stride[0] + tap * dilation[0],
  cross: (axis) =>
    `let s${axis} = c${axis} * ${stride[axis]} - p.padding${axis} + t${axis} * ${dilation[axis]};`,
  pairOf: (result) => `(${result}) * p.channels + source`,
  skipsOutside: false,
});

const toImage = ({ stride, dilation }: Sliding): Walk => ({
  source: "features",
  from: FEATURES,
  to: IMAGE,
  strip: stride[0] * Math.ceil(STRIP / stride[0]),
  period: stride[0],
  lead: `p.padding0 % ${stride[0]}`,
  firstRow: `(first + p.padding0 - t0 * ${dilation[0]}) / ${stride[0]}`,
  rowOf: (result, tap) => (result - tap * dilation[0]) / stride[0],
  cross: (axis) => `let far${axis} = u32(c${axis} + p.padding${axis} - t${axis} * ${dilation[axis]});
    let s${axis} = i32(far${axis} / ${stride[axis]}u);
    if (far${axis} % ${stride[axis]}u != 0u || u32(s${axis}) >= u32(p.grid${axis})) { continue; }`,
  pairOf: (result) => `source * p.channels + ${result}`,
  skipsOutside: true,
});

/** Adds one run of taps along the first axis to the sums of `abreast` channels. */
function addRun(walk: Walk, kernel: Shape, run: number, abreast: number): string {
  const { source, from, strip, skipsOutside } = walk;
  const [later, tapSteps] = [range(kernel.length - 1, 1), contiguousStrides(kernel)];
  const terms = range(run)
    .flatMap((tap) => range(strip).map((result) => ({ tap, result, row: walk.rowOf(result, tap) })))
    .filter(({ row }) => Number.isInteger(row));
  const rows = [...new Set(terms.map(({ row }) => row))];
  const isInside = skipsOutside ? [] : later.map((axis) => ` & (u32(s${axis}) < u32(${from.sizes}${axis}))`);
  const addTap = (tap: number, channel: number): string => `{
    let factor = weight(taps + (${walk.pairOf(`channel + ${channel}`)}) * ${product(kernel)} + ${tap * tapSteps[0]});
    ${each(
      terms.filter((term) => term.tap === tap),
      ({ result, row }) => {
        const add = `sum${channel}_${result} += factor * value${rows.indexOf(row)};`;
        return skipsOutside ? `if (has${rows.indexOf(row)}) { ${add} }` : add;
      },
    )} }`;
  return `let at = plane + row * ${from.sizes}_step0${later.map((axis) => ` + s${axis} * ${from.sizes}_step${axis}`).join("")};
    let taps = part * p.filters * p.channels * ${product(kernel)}${tapSteps.map((step, axis) => ` + t${axis} * ${step}`).join("")};
    ${each(
      rows,
      (row, i) => `let has${i} = (u32(row + ${row}) < u32(${from.sizes}0))${isInside.join("")};
      let value${i} = select(0.0, ${source}(at + ${row} * ${from.sizes}_step0), has${i});`,
    )}
    ${each(range(run), (tap) => {
      const isTap = kernel[0] % run === 0 ? "" : `if (t0 + ${tap} < ${kernel[0]})`;
      return `${isTap} { ${each(range(abreast), (channel) => addTap(tap, channel))} }`;
    })}`;
}

function stripSource(walk: Walk, kernel: Shape, abreast: number, hasBias: boolean): string {
  const { from, to, strip, period } = walk;
  const later = range(kernel.length - 1, 1);
  const run = Math.min(kernel[0], Math.ceil(evenRun(kernel[0], MOST_TAPS.run) / period) * period);
  const sums = (line: (channel: number, result: number) => string): string =>
    each(range(abreast), (channel) => each(range(strip), (result) => line(channel, result)));
  const overLaterTaps = later.reduceRight(
    (inside, axis) =>
      `for (var t${axis} = 0; t${axis} < ${kernel[axis]}; t${axis}++) { ${walk.cross(axis)}\n${inside} }`,
    addRun(walk, kernel, run, abreast),
  );
  const biasOf = (channel: number): string =>
    hasBias ? ` + bias(part * ${to.channels} + channel + ${channel})` : "";
  return main(
    THREADS,
    `if (thread >= p.count) { return; }
    ${unravel("thread", "bundle", "c", ["p.strips", ...later.map((axis) => `${to.sizes}${axis}`)])}
    ${unravel(`bundle * ${abreast}`, "sample", "g", ["p.groups", to.channels])}
    let part = g0;
    let channel = g1;
    let first = c0 * ${strip} - ${walk.lead};
    ${sums((channel, result) => `var sum${channel}_${result} = 0.0;`)}
    for (var source = 0; source < ${from.channels}; source++) {
      let plane = ((sample * p.groups + part) * ${from.channels} + source) * ${from.count};
      for (var t0 = 0; t0 < ${kernel[0]}; t0 += ${run}) {
        let row = ${walk.firstRow};
        ${overLaterTaps}
      }
    }
    let at = bundle * ${abreast} * ${to.count} + first * ${to.sizes}_step0${later.map((axis) => ` + c${axis} * ${to.sizes}_step${axis}`).join("")};
    ${each(
      range(strip),
      (result) => `if (u32(first + ${result}) < u32(${to.sizes}0)) {
        ${each(range(abreast), (channel) => `set_out(at + ${channel} * ${to.count} + ${result} * ${to.sizes}_step0, sum${channel}_${result}${biasOf(channel)});`)}
      }`,
    )}`,
  );
}

/** Computes the features, or the image's gradient, as `out`. */
function stripKernel(convolution: Convolution, wanted: "features" | "image"): Kernel {
  const { groups, sliding, weight, features } = convolution;
  const walk = wanted === "features" ? toFeatures(sliding) : toImage(sliding);
  const [samples, channels, rows, ...rest] = convolution[wanted].shape;
  const abreast = [4, 3, 2].find((count) => (channels / groups) % count === 0) ?? 1;
  const strips = Math.ceil((rows + (sliding.padding[0] % walk.period)) / walk.strip);
  const count = ((samples * channels) / abreast) * strips * product(rest);
  const [kernel, hasBias] = [sliding.kernel, convolution.bias !== null];
  return {
    name: `direct_convolution_${wanted}`,
    variant: `${variantOf(sliding)}/${abreast}`,
    source: () => stripSource(walk, kernel, abreast, hasBias),
    integers: { ...geometryOf(convolution), strips, count },
    groups: Math.ceil(count / THREADS),
    work:
      count * walk.strip * abreast +
      (product(features.shape) * product(weight.shape.slice(1))) / (OPERANDS_PER_STEP * abreast),
    takesEpilogue: true,
    turns: (convolution[walk.source].shape[1] / groups) * product(kernel),
  };
}

/** How many taps along each axis one thread sums. */
function blockOf(kernel: Shape): Shape {
  let room = MOST_TAPS.block;
  return kernel.map((size) => {
    const run = evenRun(size, Math.min(room, MOST_TAPS.run));
    room = Math.floor(room / run);
    return run;
  });
}

function sharesSource({ kernel, stride, dilation }: Sliding, block: Shape): string {
  const [axes, later] = [range(kernel.length), range(kernel.length - 1, 1)];
  const [blockSteps, tapSteps] = [contiguousStrides(block), contiguousStrides(kernel)];
  const taps = range(product(block)).map((tap) =>
    axes.map((axis) => Math.floor(tap / blockSteps[axis]) % block[axis]),
  );
  const movesOf = (place: number, tap: Shape): Shape =>
    axes.map((axis) => tap[axis] * dilation[axis] + (axis === 0 ? place * stride[0] : 0));
  const pixels = new Map(
    range(STRIP)
      .flatMap((place) => taps.map((tap) => movesOf(place, tap)))
      .map((moves) => [moves.join("_"), moves]),
  );
  const load = ([name, moves]: [string, Shape]): string => `let pixel${name} = select(0.0,
    image(corner${moves.map((move, axis) => ` + ${move} * p.extent_step${axis}`).join("")}),
    ${moves.map((move, axis) => `(u32(x${axis} + ${move}) < u32(p.extent${axis}))`).join(" & ")});`;
  const add = (place: number): string => `{
    let slope = features(at + ${place} * p.grid_step0);
    if (o0 * ${STRIP} + ${place} < p.grid0) {
      ${each(taps, (tap, i) => `sum${i} += slope * pixel${movesOf(place, tap).join("_")};`)}
    } }`;
  const store = (tap: Shape, i: number): string => {
    const along = axes.map((axis) => `(b${axis} * ${block[axis]} + ${tap[axis]})`);
    return `if (${axes.map((axis) => `${along[axis]} < ${kernel[axis]}`).join(" && ")}) {
      set_out((pair * ${product(kernel)}${axes.map((axis) => ` + ${along[axis]} * ${tapSteps[axis]}`).join("")}) * p.shares + share, sum${i});
    }`;
  };
  return main(
    THREADS,
    `if (thread >= p.count) { return; }
    let share = thread % p.shares;
    ${unravel(
      "thread / p.shares",
      "pair",
      "b",
      axes.map((axis) => Math.ceil(kernel[axis] / block[axis])),
    )}
    let result = pair / p.channels;
    let channel = result / p.filters * p.channels + pair % p.channels;
    ${each(taps, (_, i) => `var sum${i} = 0.0;`)}
    for (var item = share; item < p.items; item += p.shares) {
      ${unravel("item", "sample", "o", ["p.strips", ...listed("grid", later)])}
      ${each(axes, (axis) => `let x${axis} = o${axis} * ${stride[axis] * (axis === 0 ? STRIP : 1)} - p.padding${axis} + b${axis} * ${block[axis] * dilation[axis]};`)}
      let corner = (sample * p.groups * p.channels + channel) * p.pixels${axes.map((axis) => ` + x${axis} * p.extent_step${axis}`).join("")};
      let at = (sample * p.groups * p.filters + result) * p.places${axes.map((axis) => ` + o${axis} * ${axis === 0 ? STRIP : 1} * p.grid_step${axis}`).join("")};
      ${each([...pixels], load)}
      ${each(range(STRIP), add)}
    }
    ${each(taps, store)}`,
  );
}

/** Computes `shares` partial sums of each element of the weight's gradient, as the last dimension of `out`. */
function sharesKernel(convolution: Convolution): { kernel: Kernel; shares: number } {
  const { weight, features, sliding } = convolution;
  const block = blockOf(sliding.kernel);
  const [samples, , rows, ...rest] = features.shape;
  const strips = Math.ceil(rows / STRIP);
  const items = samples * strips * product(rest);
  const blocks =
    product(weight.shape.slice(0, 2)) *
    product(block.map((run, axis) => Math.ceil(sliding.kernel[axis] / run)));
  const wanted = Math.max(
    Math.min(tuning.enoughThreads / blocks, items / STRIP),
    (items * STRIP) / tuning.longestLoop,
  );
  // Threads that run together then share their taps, unless the partial sums of a large weight would take too much room.
  const together = blocks * 16 > tuning.enoughThreads ? 4 : 32;
  const shares = Math.ceil(wanted / together) * together;
  const count = blocks * shares;
  const kernel: Kernel = {
    name: "direct_convolution_weight",
    variant: variantOf(sliding),
    source: () => sharesSource(sliding, block),
    integers: { ...geometryOf(convolution), strips, items, shares, count },
    groups: Math.ceil(count / THREADS),
    work: (blocks * items * STRIP * (product(block) + 1)) / OPERANDS_PER_STEP,
    turns: Math.ceil(items / shares) * STRIP,
  };
  return { kernel, shares };
}

export function suitsDirect({ weight, groups, sliding }: Convolution, wanted: ConvolutionPart): boolean {
  const [filters, channels] = [weight.shape[0] / groups, weight.shape[1]];
  if (wanted === "weight") return filters * channels <= tuning.directPairs;
  const [results, sources] = wanted === "features" ? [filters, channels] : [channels, filters];
  const terms = sources * product(sliding.kernel);
  return (
    (results <= tuning.directResults || terms <= tuning.directTerms) &&
    terms <= tuning.longestLoop &&
    (wanted === "features" || sliding.stride[0] <= LONGEST_STRIP)
  );
}

const directVariant = declareVariants("convolution/direct", ["features", "image", "weight"]);
const SUM_OF_SHARES = parse("sum(shares)");

export function planDirect(example: Convolution, wanted: ConvolutionPart): Way {
  const variant = directVariant(wanted);
  const { kernel, shares } =
    wanted === "weight" ? sharesKernel(example) : { kernel: stripKernel(example, wanted), shares: 0 };
  let routine: Routine | null = null;
  const run = (convolution: Convolution, out: Strided): void => {
    const inputs = sourcesOf(convolution, wanted);
    variant.runs++;
    routine ??= prepare({ ...kernel, inputs, outputs: { out } });
    relaunch(routine, [out, ...Object.values(inputs)]);
  };
  if (wanted !== "weight") return (convolution) => run(convolution, convolution[wanted]);
  const shape = [product(example.weight.shape), shares];
  return (convolution) =>
    withScratch([shape], (parts) => {
      run(convolution, parts);
      const { storage, dtype, offset } = convolution.weight;
      const result = { storage, dtype, offset, shape: [shape[0], 1], strides: [1, 1] };
      const sum = { formula: SUM_OF_SHARES, inputs: [parts], outputNames: ["result"], outputs: [result] };
      runFormulaOnGpu(new FormulaCall({ ...sum, shape, dims: [1], compute: "float32" }));
    });
}
