import { Notification } from "@jupyterlab/apputils";
import { element } from "../elements";

export const STAYS = { autoClose: false } as const;
export const PASSES = { autoClose: 8000 } as const;

/** Says what is being done, and which share of it is done. */
export type Progress = (doing: string, share: number) => void;

/** Shows `work` going on, and then what it says of its outcome, or what `failure` says of the cause. */
export async function withProgress(
  title: string,
  failure: (cause: string) => string,
  work: (progress: Progress) => Promise<string>,
): Promise<void> {
  const id = Notification.emit(`${title}…`, "in-progress", STAYS);
  let shown = "";
  const progress: Progress = (doing, share) => {
    const message = `${doing}: ${Math.floor(100 * share)}%`;
    if (message !== shown) Notification.update({ id, message, progress: Math.min(share, 0.99) });
    shown = message;
  };
  try {
    Notification.success(await work(progress), PASSES);
  } catch (error) {
    Notification.error(failure((error as Error).message), STAYS);
  } finally {
    Notification.dismiss(id);
  }
}

/** A notice's button whose failure is shown. */
export function action(label: string, work: () => Promise<unknown>): Notification.IAction {
  return { label, callback: () => void work().catch((error) => Notification.error(error.message, STAYS)) };
}

/**
 * For what the user must know while the application cannot start. It shows at once, and is reworded when the
 * user's `language` has loaded. Returns what takes it away.
 */
export function banner(text: () => string, language: Promise<unknown>): () => void {
  const id = "borch-banner";
  document.getElementById(id)?.remove();
  const node = element("p", { id, textContent: text(), role: "alert" });
  node.style.cssText =
    "position: fixed; inset: 0 0 auto; z-index: 10000; margin: 0; padding: 1em 2em; " +
    "font: 18px/1.5 system-ui, sans-serif; color: #000; background: #ffe9a8";
  document.body.append(node);
  void language.then(() => node.replaceChildren(text()));
  return () => node.remove();
}
