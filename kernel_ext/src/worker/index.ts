/** The kernel's worker. Python and the GPU start coming up as soon as this loads. */

import { expose } from "comlink";
import { BorchRemoteKernel } from "./kernel";

// When Python dies, its running cell never ends. An error, unlike a rejection, reaches the worker's owner.
addEventListener("unhandledrejection", ({ reason }) => {
  if (reason?.pyodide_fatal_error) reportError(reason);
});

expose(new BorchRemoteKernel());
