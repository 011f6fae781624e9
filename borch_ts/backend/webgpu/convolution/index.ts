/** Chooses a way to convolve. The choice ignores the sizes of the batch and the image, so new ones compile nothing. */

import type { Convolution, ConvolutionPart } from "../../kernels/sliding";
import { Memo } from "../../memo";
import { runGemm } from "../gemm";
import { planDirect, suitsDirect } from "./direct";
import { isPointwise, pointwiseGemm } from "./pointwise";
import { PARTS, sourcesOf, type Way } from "./shared";
import { unfoldedGemm } from "./unfolded";
import { planWinograd, suitsWinograd } from "./winograd";

function plan(convolution: Convolution, wanted: ConvolutionPart): Way {
  if (suitsDirect(convolution, wanted)) return planDirect(convolution, wanted);
  if (suitsWinograd(convolution)) return planWinograd(convolution, wanted);
  const define = isPointwise(convolution) ? pointwiseGemm : unfoldedGemm;
  const settings = [PARTS.indexOf(wanted), convolution.groups].concat(...Object.values(convolution.sliding));
  return (given) => runGemm(sourcesOf(given, wanted), given[wanted], settings, () => define(given, wanted));
}

const ways = new Memo<Way>(4096);

export function convolveOnGpu(convolution: Convolution, wanted: ConvolutionPart): void {
  const { image, weight, bias, sliding } = convolution;
  ways.begin(PARTS.indexOf(wanted)).add(bias ? 1 : 0);
  ways.addList(image.shape).addList(weight.shape).addList(sliding.grid);
  ways.addList(sliding.stride).addList(sliding.padding).addList(sliding.dilation);
  (ways.find() ?? ways.keep(plan(convolution, wanted)))(convolution);
}
