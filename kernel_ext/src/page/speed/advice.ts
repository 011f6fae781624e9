/** Why a back end is in use, and what would make it faster, with what matters most first. */

import type { Status } from "../../protocol";
import { say } from "../../say";
import type { Adapter, Situation } from "./situation";

/** Code is between backticks. */
export interface Advice {
  topic: keyof typeof TOPICS;
  text: string;
}

/** From here on, a cell spends much of its time in waits of a few milliseconds. */
const MANY_WAITS_A_SECOND = 20;

const isOnGpu = ({ backend }: Status): boolean => backend !== "cpu";

export function whyBackend(kernel: Status, { adapter, askedBackend, isSecure }: Situation): string {
  if (kernel.mode === "webgpu") return say("WebGPU for all that it can compute, since that was asked for.");
  if (isOnGpu(kernel)) return say("WebGPU. Small tensors stay on the CPU, which is done with them sooner.");
  if (askedBackend === "cpu") return say("The CPU, since this page's address asks for it.");
  if (!isSecure) return say("The CPU, since browsers turn off WebGPU over plain http://.");
  if (kernel.lacksAdapter) return say("The CPU, since the browser gave the kernel no GPU.");
  if (adapter?.isSoftware) return say("The CPU, since it is faster than a software adapter.");
  return say("The CPU, since your code asked for it.");
}

/** The scheme of the browser's own pages, if it is a Chromium. */
const schemeOf = (userAgent: string): string | null =>
  userAgent.includes("Edg/") ? "edge" : userAgent.includes("Chrome/") ? "chrome" : null;

/** Browsers do not tell. Intel's cards are its "hp" architectures, and AMD's cards and chips have the same names. */
const mayBeIntegrated = ({ vendor, architecture }: Adapter): boolean =>
  vendor === "amd" || (vendor === "intel" && !architecture.includes("hp"));

function turningOn(userAgent: string): string {
  const scheme = schemeOf(userAgent);
  if (!scheme) return say("Update the browser and the graphics driver, or open this page in Chrome or Edge.");
  return say(
    "Turn on graphics acceleration at `{scheme}://settings/system`, update the graphics driver, and restart the " +
      "browser. `{scheme}://gpu` says what keeps WebGPU off.",
    { scheme },
  );
}

function choosingGpu(userAgent: string): string {
  const inWindows = say(
    "In Windows, open Settings > System > Display > Graphics, set the browser to High performance, and restart it.",
  );
  const scheme = schemeOf(userAgent);
  if (!scheme) return inWindows;
  const inBrowser = say(
    "On Windows this browser ignores a page's request for the faster GPU. Enable " +
      "`{scheme}://flags/#force-high-performance-gpu`, or do as follows.",
    { scheme },
  );
  return `${inBrowser} ${inWindows}`;
}

function readingLess(waitsASecond: number): string {
  const remedy = say(
    "`.item()`, `print(loss)` and `if loss < best` each wait for the GPU. In a loop, keep a tensor, as in " +
      "`total += loss.detach()`, and read it once an epoch.",
  );
  if (waitsASecond < MANY_WAITS_A_SECOND) return remedy;
  const count = Math.round(waitsASecond);
  return `${say("Your code last waited for the GPU about {count} times a second.", { count })} ${remedy}`;
}

/** Each gives its advice where that applies. */
const TOPICS = {
  http: ({ isSecure }) =>
    !isSecure &&
    say("Open the site at an `https://` address, or at `localhost`. Only there can it use the GPU."),
  "no adapter": ({ isSecure, adapter, userAgent }) =>
    isSecure && !adapter && `${say("The browser offers no GPU.")} ${turningOn(userAgent)}`,
  software: ({ adapter, userAgent }) =>
    adapter?.isSoftware &&
    `${say("The browser offers only a program that imitates a GPU.")} ${turningOn(userAgent)}`,
  "forced software": ({ adapter, kernels }) =>
    adapter?.isSoftware &&
    kernels.some(isOnGpu) &&
    say('Until then, `torch.set_backend("auto")` moves the work to the CPU, which is faster.'),
  refused: ({ adapter, kernels }) =>
    adapter &&
    kernels.some(({ lacksAdapter }) => lacksAdapter) &&
    say("The browser has a GPU that it did not give the kernel. Restart the kernel, or else the browser."),
  "cpu asked": ({ adapter, askedBackend, kernels }) => {
    if (!adapter || adapter.isSoftware || kernels.every((one) => isOnGpu(one) || one.lacksAdapter))
      return false;
    return askedBackend === "cpu"
      ? say("To use the GPU, take `backend=cpu` out of the address and load the page again.")
      : say('To use the GPU, run `torch.set_backend("auto")`.');
  },
  integrated: ({ adapter, userAgent }) =>
    adapter &&
    mayBeIntegrated(adapter) &&
    userAgent.includes("Windows") &&
    `${say("If this computer has two GPUs, this may be the weaker one.")} ${choosingGpu(userAgent)}`,
  battery: ({ isOnBattery }) =>
    isOnBattery === null
      ? say("On a laptop or a phone, plug in the charger and turn off the battery saver.")
      : isOnBattery &&
        say("This device is on its battery, which can slow it. Plug it in and turn off the battery saver."),
  hidden: ({ ranHidden }) =>
    ranHidden &&
    say(
      "This tab was hidden while code ran. Browsers slow hidden tabs and may put them to sleep, so keep it in view, " +
        "in a window of its own if need be.",
    ),
  kernels: ({ kernels: { length: count } }) =>
    count > 1 &&
    say("{count} kernels are running, and each holds memory. Shut down those that you are done with.", {
      count,
    }),
  reads: ({ kernels, waitsASecond }) => kernels.some(isOnGpu) && readingLess(waitsASecond),
  batches: () => say("Each step has a fixed cost, so small batches are slow. Try a larger `batch_size`."),
} satisfies Record<string, (situation: Situation) => string | false | null | undefined>;

export function advise(situation: Situation): Advice[] {
  return (Object.keys(TOPICS) as Advice["topic"][]).flatMap((topic) => {
    const text = TOPICS[topic](situation);
    return text ? { topic, text } : [];
  });
}
