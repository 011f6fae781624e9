/** Asks the browser to keep the user's files, and shows it when the browser will not promise that. */

import { Notification } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { say } from "../../say";
import type { Change, Store } from "../../store/store";
import { element } from "../elements";
import { action } from "./notices";

const isWork = ({ news, revision }: Change): boolean =>
  revision !== undefined && !news.some(({ type }) => type === "delivered" || type === "checkpoint");

/** Hidden until there is a reason. */
export function persistenceItem(store: Store, backUp: () => Promise<unknown>): Widget {
  const risk = say(
    "This browser may delete your files when space runs low, or after a time unused. Keep a backup.",
  );
  const node = element("button", {
    id: "borch-persistence",
    textContent: say("⚠ Back up your files"),
    title: risk,
    onclick: backUp,
  });
  node.style.cssText =
    "border: 0; padding: 0 8px; background: none; cursor: pointer; white-space: nowrap; " +
    "font: var(--jp-ui-font-size1) var(--jp-ui-font-family); color: var(--jp-warn-color0)";
  const item = new Widget({ node });
  const refusedBefore = `borch-notebook ${store.name} is not persistent`;
  // The status bar calls `show` on each item that it is given.
  const show = (isKept: boolean): void => node.style.setProperty("display", isKept ? "none" : "");

  const ask = async (): Promise<void> => {
    const isKept = (await navigator.storage?.persist().catch(() => false)) ?? false;
    show(isKept);
    if (isKept) return localStorage.removeItem(refusedBefore);
    if (!localStorage.getItem(refusedBefore))
      Notification.warning(risk, { autoClose: 15_000, actions: [action(say("Download a backup"), backUp)] });
    localStorage.setItem(refusedBefore, "yes");
  };
  show(!localStorage.getItem(refusedBefore));
  // At the first work of a visit, since some browsers put the question to the user.
  let hasAsked = false;
  store.listen((change) => {
    if (hasAsked || !isWork(change)) return;
    hasAsked = true;
    void ask();
  });
  return item;
}
