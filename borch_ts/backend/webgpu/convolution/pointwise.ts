/** A convolution that only mixes channels is a plain product, in which a sample's pixels have no coordinates. */

import type { Convolution, ConvolutionPart } from "../../kernels/sliding";
import { type Gemm, type Side, STYLES } from "../gemm";
import { declareVariants } from "../variants";
import { geometryOf } from "./shared";

const pointwiseVariant = declareVariants("convolution/pointwise", ["features", "image", "weight"], STYLES);

export const isPointwise = ({ sliding: { kernel, stride, padding } }: Convolution): boolean =>
  kernel.every((size, axis) => size === 1 && stride[axis] === 1 && padding[axis] === 0);

/** Each of `line` and `step` is an offset. Along the one that moves by 1, `run` elements lie side by side. */
const sideOf = (tensor: string, line: string, step: string, alongK: boolean, run: string): Side => ({
  line: `return vec4i(${line});`,
  step: `return vec4i(${step});`,
  load: `return ${tensor}(line.x + step.x);`,
  alongK,
  fours: {
    tensor,
    when: `((p.${tensor}_offset | ${run}) & 3) == 0`,
    load: `return ${tensor}4(line.x + step.x);`,
  },
});

/** Where the batch's `index`th pixel lies in its first channel, when a group has `channels`. */
const pixelAt = (index: string, channels: string): string =>
  `${index} + i32(u32(${index}) / u32(p.pixels)) * (p.groups * ${channels} - 1) * p.pixels`;

function mixing({ bias }: Convolution, wanted: "features" | "image"): ReturnType<Gemm["describe"]> {
  const [source, alongK] = wanted === "features" ? ["image", true] : ["features", false];
  const [row, step] = alongK ? ["line * p.k", "k"] : ["line", "k * p.m"];
  return {
    a: sideOf("weight", `batch * p.m * p.k + ${row}`, step, alongK, "p.channels"),
    b: sideOf(
      source,
      `batch * p.k * p.pixels + ${pixelAt("line", "p.k")}`,
      "k * p.pixels",
      false,
      "p.pixels",
    ),
    rowAt: "(batch * p.m + m) * p.pixels",
    columnAt: pixelAt("n", "p.m"),
    addend: bias ? "bias(batch * p.m + m)" : undefined,
  };
}

const overPixels = (tensor: string, channels: string): Side =>
  sideOf(tensor, `(batch * ${channels} + line) * p.pixels`, pixelAt("k", channels), true, "p.pixels");

const correlating: Gemm["describe"] = () => ({
  a: overPixels("features", "p.m"),
  b: overPixels("image", "p.n"),
  rowAt: "(batch * p.m + m) * p.n",
  columnAt: "n",
});

export function pointwiseGemm(convolution: Convolution, wanted: ConvolutionPart): Gemm {
  const { groups, channels, filters, pixels } = geometryOf(convolution);
  const all = convolution.image.shape[0] * pixels;
  const [m, n, k] = {
    features: [filters, all, channels],
    image: [channels, all, filters],
    weight: [filters, channels, all],
  }[wanted];
  return {
    name: `pointwise_convolution_${wanted}`,
    variant: "",
    sizes: { m, n, k, batches: groups },
    integers: { groups, channels, pixels },
    countsAs: (style) => pointwiseVariant(wanted, style),
    describe: wanted === "weight" ? correlating : () => mixing(convolution, wanted),
  };
}
