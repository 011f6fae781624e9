/** The panel's speed test: its button, its worker and its table. */

import { wrap } from "comlink";
import { workerUrl } from "../../protocol";
import { pageLanguage, say } from "../../say";
import { deathOf } from "../death";
import { button, element } from "../elements";
import { SPEED_BATCHES, SPEED_TEST, type Speeds, type SpeedTest } from "./protocol";
import type { Situation } from "./situation";

/** Runs differ by more than a third digit would say. */
const rounded = (value: number): string =>
  value.toLocaleString(pageLanguage(), { maximumSignificantDigits: 2 });

function table(columns: Map<string, Speeds>): HTMLTableElement {
  const [{ productSize: size }] = columns.values();
  const training = (batch: number): string =>
    say("Training, in batches of {batch} (images a second)", { batch });
  const rows: [string, (speeds: Speeds) => number][] = [
    [say("Product of {size} × {size} matrices (GFLOP/s)", { size }), (speeds) => speeds.productFlops / 1e9],
    [training(SPEED_BATCHES.large), (speeds) => speeds.largeBatches],
    [training(SPEED_BATCHES.small), (speeds) => speeds.smallBatches],
    [say("Reading one number (ms)"), (speeds) => speeds.readSeconds * 1000],
  ];
  const names = [...columns.keys()].map((name) => element("th", { scope: "col" }, name));
  const lines = rows.map(([label, figure]) => {
    const cells = [...columns.values()].map((speeds) => element("td", {}, rounded(figure(speeds))));
    return element("tr", {}, element("th", { scope: "row" }, label), ...cells);
  });
  return element("table", {}, element("tr", {}, element("td"), ...names), ...lines);
}

/** `closed` ends a test that is under way. */
export function speedSection(situation: () => Situation, closed: AbortSignal): HTMLElement[] {
  const result = element("div", { id: "borch-speeds", role: "status" });
  const note = (text: string): HTMLElement => result.appendChild(element("p", {}, text));

  async function measure(worker: Worker): Promise<void> {
    const { adapter } = situation();
    const [test, columns, began] = [wrap<SpeedTest>(worker), new Map<string, Speeds>(), performance.now()];
    const died = deathOf(worker).then((cause) => Promise.reject(new Error(cause)));
    const failures: string[] = [];
    const gpu = adapter?.isSoftware ? say("Software adapter") : "GPU";
    for (const backend of adapter ? (["webgpu", "cpu"] as const) : (["cpu"] as const)) {
      const name = backend === "cpu" ? "CPU" : gpu;
      result.replaceChildren();
      note(say("Measuring: {name}…", { name }));
      await Promise.race([test.measure(backend), died]).then(
        (speeds) => columns.set(name, speeds),
        ({ message }) => failures.push(say("{name} could not be measured: {message}", { name, message })),
      );
    }
    result.replaceChildren(...(columns.size ? [table(columns)] : []));
    failures.forEach(note);
    if (situation().lastRan > began)
      note(say("Your code ran during the test and shared the machine with it, so these figures may be low."));
  }

  const start = button(say("Run the speed test"), async () => {
    // `disabled` would take the keyboard's focus away.
    if (result.ariaBusy === "true") return;
    const worker = new Worker(workerUrl(borchBoot.siteUrl, null), { type: "module", name: SPEED_TEST });
    closed.addEventListener("abort", () => worker.terminate());
    result.ariaBusy = start.ariaDisabled = "true";
    await measure(worker);
    worker.terminate();
    result.scrollIntoView({ block: "nearest" });
    result.ariaBusy = start.ariaDisabled = "false";
  });
  start.id = "borch-run-speed-test";
  const method = say(
    "It takes a few seconds, and leaves your variables and a running cell as they are. It times this site's runtime " +
      "without Python, in float32, on a network of two layers. Each figure is the median of up to three rounds.",
  );
  return [element("p", {}, method), start, result];
}
