/** "Why is it slow?": what computes, a speed test, and what to do. */

import { say } from "../../say";
import { button, element } from "../elements";
import { megabytes } from "../offline";
import type { StatusItem } from "../status";
import { advise, whyBackend } from "./advice";
import { lookAtMachine, type Situation } from "./situation";
import { speedSection } from "./test";

function adapterFacts({ adapter }: Situation): [string, string][] {
  if (!adapter) return [[say("Adapter"), say("None")]];
  const untold = say("The browser does not say");
  return [
    [say("Adapter"), adapter.isSoftware ? say("Software, which runs on the CPU") : say("A hardware GPU")],
    [say("Vendor"), adapter.vendor || untold],
    [say("Architecture"), adapter.architecture || untold],
    [say("Description"), adapter.description || untold],
  ];
}

function facts(situation: Situation, item: StatusItem): HTMLElement[] {
  const reasons = new Set(situation.kernels.map((kernel) => whyBackend(kernel, situation)));
  const total = (key: "bytes" | "pooledBytes"): string => megabytes(item.total(key));
  const memory = { used: total("bytes"), pooled: total("pooledBytes") };
  const rows = [
    [
      say("Computes on"),
      item.death ?? ([...reasons].join("\n") || say("No kernel is running on this page.")),
    ],
    ...adapterFacts(situation),
    [say("Memory"), say("{used} in tensors, and {pooled} pooled for reuse", memory)],
    [say("Offline use"), item.offline],
  ];
  return rows.flatMap(([name, value]) => (value ? [element("dt", {}, name), element("dd", {}, value)] : []));
}

function remedies(situation: Situation): HTMLElement[] {
  return advise(situation).map(({ topic, text }) => {
    const parts = text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));
    const line = element("li", {}, ...parts);
    line.dataset.topic = topic;
    return line;
  });
}

/** Leaves alone what has not changed, since the user may be selecting an address in it. */
function refill(list: HTMLElement, lines: HTMLElement[]): void {
  for (const [i, line] of lines.entries()) {
    if (!list.children[i]) list.append(line);
    else if (!list.children[i].isEqualNode(line)) list.children[i].replaceWith(line);
  }
  for (const extra of [...list.children].slice(lines.length)) extra.remove();
}

/** The browser's own dialog, since Jupyter's closes at Enter on any button in it. */
export async function showPanel(item: StatusItem): Promise<void> {
  const machine = await lookAtMachine();
  if (document.getElementById("borch-speed")) return;
  const situation = (): Situation => ({ ...machine, ...item.activity, kernels: item.kernels });
  const [list, advice, closed] = [element("dl"), element("ul"), new AbortController()];
  const title = element("h2", {}, say("Why is it slow?"));
  const close = button(say("Close"), () => dialog.close());
  const dialog: HTMLDialogElement = element(
    "dialog",
    { id: "borch-speed", className: "jp-ThemedContainer", ariaLabel: title.textContent },
    element("header", {}, title, close),
    list,
    element("h3", {}, say("What to do")),
    advice,
    element("h3", {}, say("Speed test")),
    ...speedSection(situation, closed.signal),
  );
  const refresh = (): void => {
    refill(list, facts(situation(), item));
    refill(advice, remedies(situation()));
  };
  refresh();
  item.changed.connect(refresh);
  dialog.setAttribute("closedby", "any");
  dialog.onclose = () => {
    item.changed.disconnect(refresh);
    closed.abort();
    dialog.remove();
  };
  document.body.appendChild(dialog).showModal();
}
