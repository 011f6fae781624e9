/** The kernel's worker. Python and the GPU start coming up as soon as this loads. */

import { expose } from "comlink";
import { SPEED_TEST } from "../page/speed/protocol";
import { BorchRemoteKernel } from "./kernel";
import { speedTest } from "./speed-test";

expose(self.name === SPEED_TEST ? speedTest : new BorchRemoteKernel());
