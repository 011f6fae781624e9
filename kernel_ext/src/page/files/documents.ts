/** Keeps the open documents with their files, when a folder is renamed or the user asks for other contents. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import type { IDocumentManager } from "@jupyterlab/docmanager";
import { say } from "../../say";
import { isUnder } from "../../store/paths";
import { MY_COPY } from "../../store/shipped";
import type { Drive } from "./drive";
import { STAYS } from "./notices";

type Context = NonNullable<ReturnType<IDocumentManager["contextForWidget"]>>;

export function openDocuments({ shell }: JupyterFrontEnd, documents: IDocumentManager): Context[] {
  return [
    ...new Set([...shell.widgets("main")].flatMap((widget) => documents.contextForWidget(widget) ?? [])),
  ];
}

export async function saveOpenDocuments(app: JupyterFrontEnd, documents: IDocumentManager): Promise<void> {
  const edited = openDocuments(app, documents).filter(({ model }) => model.dirty);
  await Promise.all(edited.map((context) => context.save()));
}

async function showNewContents(context: Context, drive: Drive): Promise<void> {
  const { path, model, contentsModel } = context;
  if (model.dirty) {
    const copy = await drive.files.freePath(path, MY_COPY);
    const isNotebook = contentsModel?.type === "notebook" && "cells" in model;
    await drive.save(
      copy,
      isNotebook ? { format: "json", content: model.toJSON() } : { content: model.toString() },
    );
    Notification.info(
      say("{path} was replaced. Your unsaved changes to it are in {copy}.", { path, copy }),
      STAYS,
    );
  }
  await context.revert();
  model.dirty = false;
}

export function followFiles(app: JupyterFrontEnd, documents: IDocumentManager, drive: Drive): void {
  drive.files.store.listen(({ news, written }) => {
    for (const item of news) {
      if (item.type === "replaced") {
        const context = openDocuments(app, documents).find(({ path }) => path === item.path);
        if (context)
          showNewContents(context, drive).catch((error) => Notification.error(error.message, STAYS));
      }
      // Code that moves a file aside usually writes another in its place, and Jupyter knows of this page's own moves.
      if (item.type !== "moved" || (!item.isFolder && (item.byCode || written))) continue;
      // Told of a folder, Jupyter would take its name for a regular expression, and so miss "week (1)".
      for (const { path } of openDocuments(app, documents).filter(({ path }) => isUnder(path, item.from))) {
        const newValue = { path: item.to + path.slice(item.from.length) };
        drive.fileChanged.emit({ type: "rename", oldValue: { path }, newValue });
      }
    }
  });
}
