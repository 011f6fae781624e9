/** The kernel's worker. Python and the GPU start coming up as soon as this loads. */

import { expose } from "comlink";
import { BorchRemoteKernel } from "./kernel";

expose(new BorchRemoteKernel());
