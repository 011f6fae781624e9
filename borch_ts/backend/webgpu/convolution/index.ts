/** Chooses a way to convolve. The choice ignores the sizes of the batch and the image, so new ones compile nothing. */

import type { Convolution, ConvolutionPart } from "../../kernels/sliding";
import { Memo } from "../../memo";
import { planDirect, suitsDirect } from "./direct";
import { PARTS, type Way } from "./shared";
import { planUnfolded } from "./unfolded";
import { planWinograd, suitsWinograd } from "./winograd";

function plan(convolution: Convolution, wanted: ConvolutionPart): Way {
  if (suitsDirect(convolution, wanted)) return planDirect(convolution, wanted);
  if (suitsWinograd(convolution)) return planWinograd(convolution, wanted);
  return planUnfolded(convolution, wanted);
}

const ways = new Memo<Way>(4096);

export function convolveOnGpu(convolution: Convolution, wanted: ConvolutionPart): void {
  const { image, weight, bias, sliding } = convolution;
  ways.begin(PARTS.indexOf(wanted)).add(bias ? 1 : 0);
  ways.addList(image.shape).addList(weight.shape).addList(sliding.grid);
  ways.addList(sliding.stride).addList(sliding.padding).addList(sliding.dilation);
  (ways.find() ?? ways.keep(plan(convolution, wanted)))(convolution);
}
