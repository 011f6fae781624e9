import { Notification } from "@jupyterlab/apputils";

export const STAYS = { autoClose: false } as const;
export const PASSES = { autoClose: 8000 } as const;

export const counted = (count: number, noun = "file"): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Says what is being done, and which share of it is done. */
export type Progress = (doing: string, share: number) => void;

/** Shows `work` going on, and then what it says of its outcome, or `failure` with the cause. */
export async function withProgress(
  title: string,
  failure: string,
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
    Notification.error(`${failure}: ${(error as Error).message}`, STAYS);
  } finally {
    Notification.dismiss(id);
  }
}

/** A notice's button whose failure is shown. */
export function action(label: string, work: () => Promise<unknown>): Notification.IAction {
  return { label, callback: () => void work().catch((error) => Notification.error(error.message, STAYS)) };
}

/** For what the user must know while the application cannot start. Returns what takes it away. */
export function banner(text: string): () => void {
  const id = "borch-banner";
  document.getElementById(id)?.remove();
  const node = Object.assign(document.createElement("p"), { id, textContent: text, role: "alert" });
  node.style.cssText =
    "position: fixed; inset: 0 0 auto; z-index: 10000; margin: 0; padding: 1em 2em; " +
    "font: 18px/1.5 system-ui, sans-serif; color: #000; background: #ffe9a8";
  document.body.append(node);
  return () => node.remove();
}
