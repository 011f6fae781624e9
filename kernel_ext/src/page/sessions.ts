/** What a kernel needs of the notebooks and consoles that use it. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { type ISessionContext, Notification } from "@jupyterlab/apputils";
import type { Widget } from "@lumino/widgets";
import { say } from "../say";
import type { BorchKernel, Ending } from "./kernel";

type User = Widget & { sessionContext: ISessionContext };

const DELIVERY_MILLISECONDS = 5000;

function usersOf(app: JupyterFrontEnd, { id }: BorchKernel): User[] {
  return [...app.shell.widgets("main")]
    .filter((widget): widget is User => "sessionContext" in widget)
    .filter(({ sessionContext }) => sessionContext.session?.kernel?.id === id);
}

/** JupyterLab takes a box away only once it is answered. The kernel ignores this answer. */
export function removeInputBoxes(app: JupyterFrontEnd, kernel: BorchKernel): void {
  for (const { node } of usersOf(app, kernel))
    for (const box of node.querySelectorAll<HTMLInputElement>(".jp-Stdin-input")) {
      box.value = "";
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }
}

function nextStatus(context: ISessionContext, wanted: string): Promise<void> {
  return new Promise((resolve) => {
    context.statusChanged.connect(function heard(_, status) {
      if (status !== wanted) return;
      context.statusChanged.disconnect(heard);
      resolve();
    });
  });
}

/** JupyterLab cannot restart a dead kernel, but it does start a new one for a session that was shut down. */
export async function replaceKernel(
  app: JupyterFrontEnd,
  kernel: BorchKernel,
  { message, wasAsked }: Ending,
): Promise<void> {
  const contexts = [...new Set(usersOf(app, kernel).map((user) => user.sessionContext))];
  const restart = async (): Promise<void> => {
    const [first, ...others] = contexts.filter((context) => !context.isDisposed && !context.session?.kernel);
    const started = await first?.changeKernel({ name: kernel.name });
    if (started) await Promise.all(others.map((context) => context.changeKernel({ id: started.id })));
  };
  // The running cell's last output is still on its way, ahead of this status. JupyterLite drops the status if the
  // last request came from a console or a view that has since been closed.
  await Promise.race([
    Promise.all(contexts.map((context) => nextStatus(context, "dead"))),
    new Promise((resolve) => setTimeout(resolve, DELIVERY_MILLISECONDS)),
  ]);
  await Promise.all(contexts.map((context) => context.shutdown()));
  kernel.dispose();
  if (wasAsked) {
    Notification.info(message, { autoClose: 10_000 });
    return restart();
  }
  const actions = contexts.length > 0 ? [{ label: say("Restart"), callback: restart }] : [];
  const notice = Notification.error(message, { autoClose: false, actions });
  await Promise.any(contexts.map((context) => nextStatus(context, "idle"))).then(
    () => Notification.dismiss(notice),
    () => {},
  );
}
