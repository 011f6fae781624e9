/**
 * Keeps a notebook from a link from reaching other hosts before the user agrees. Markdown, HTML, styles, diagrams
 * and formulas can each name a picture, so the browser is told to load none, by a Content-Security-Policy. That binds
 * the whole page, and only a reload lifts it.
 */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Dialog, Notification, showDialog } from "@jupyterlab/apputils";
import type { IDocumentManager } from "@jupyterlab/docmanager";
import { isNoInternet } from "../../protocol";
import { say } from "../../say";
import { element } from "../elements";
import { openDocuments, saveOpenDocuments } from "../files/documents";
import type { Drive } from "../files/drive";
import { action, STAYS } from "../files/notices";
import { MARK, type Mark, markOf } from "./contents";

const POLICY = ["img", "media", "font", "style"]
  .map((kind) => `${kind}-src 'self' data: blob:${kind === "style" ? " 'unsafe-inline'" : ""}`)
  .join("; ");

interface NotebookModel {
  getMetadata?(key: string): Mark | undefined;
  setMetadata(key: string, value: Mark): void;
}

async function allowPictures(app: JupyterFrontEnd, documents: IDocumentManager): Promise<void> {
  const { button } = await showDialog({
    title: say("Load Pictures from Other Sites"),
    body: say(
      "Those sites will learn that you opened the notebook. " +
        "Your work is saved and the page reloads, so Python's variables are lost.",
    ),
    buttons: [Dialog.cancelButton(), Dialog.okButton({ label: say("Save and reload") })],
  });
  if (!button.accept) return;
  for (const context of openDocuments(app, documents)) {
    const model = context.model as unknown as NotebookModel;
    const mark = model.getMetadata?.(MARK);
    if (mark) model.setMetadata(MARK, { ...mark, pictures: true });
  }
  await saveOpenDocuments(app, documents);
  location.reload();
}

export function holdBackPictures(app: JupyterFrontEnd, documents: IDocumentManager, drive: Drive): void {
  const policy = element("meta", {
    httpEquiv: "Content-Security-Policy",
    content: POLICY,
  });
  drive.notebookRead.connect((_, notebook) => {
    const mark = markOf(notebook);
    if (mark && !mark.pictures && !policy.isConnected) document.head.append(policy);
  });
  const allow = (): Promise<void> => allowPictures(app, documents);
  app.commands.addCommand("borch:load-pictures", {
    label: say("Load Pictures from Other Sites"),
    isVisible: () => policy.isConnected && !isNoInternet(),
    execute: allow,
  });
  const offer = (): void =>
    void Notification.info(say("A notebook came from a link, so pictures from other sites are not loaded."), {
      ...STAYS,
      actions: [action(say("Load them"), allow)],
    });
  // A `--no-internet` site loads none, whatever the user says.
  if (!isNoInternet()) document.addEventListener("securitypolicyviolation", offer, { once: true });
}
