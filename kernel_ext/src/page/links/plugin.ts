/** Opens the notebooks that links bring, and makes such links. */

import { ILabShell, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Dialog, ICommandPalette, Notification, showDialog } from "@jupyterlab/apputils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import { IDefaultDrive } from "@jupyterlab/services";
import type { CommandRegistry } from "@lumino/commands";
import { addressWithoutLinks, type Link, linksIn } from "../../link-address";
import { say } from "../../say";
import { nameOf } from "../../store/paths";
import { openDocuments } from "../files/documents";
import type { Drive } from "../files/drive";
import { PASSES, STAYS } from "../files/notices";
import { copyLink } from "./copy";
import { unpack } from "./fragment";
import type { Incoming } from "./incoming";
import { keep } from "./keep";
import { holdBackPictures } from "./pictures";
import { fetchNotebook } from "./remote";

/** A notice would cut a long sentence off. */
async function showFailure(title: string, error: unknown): Promise<void> {
  await showDialog({ title, body: (error as Error).message, buttons: [Dialog.okButton()] });
}

async function broughtBy([[kind, value], ...more]: Link[]): Promise<Incoming> {
  if (more.length > 0) throw new Error(say("This link names several notebooks. Use one link for each."));
  return kind === "fromURL" ? fetchNotebook(value) : unpack(value);
}

/** Returns the notebook's path, or nothing once the user has been told why there is none. */
async function receive({ files }: Drive, links: Link[]): Promise<string | undefined> {
  const waiting = Notification.emit(say("Opening the link…"), "in-progress", STAYS);
  const receiving = broughtBy(links)
    .then((incoming) => keep(files, incoming))
    .finally(() => Notification.dismiss(waiting));
  try {
    const { path, isNew } = await receiving;
    const news = isNew
      ? say(
          "This notebook came from a link, and nothing has run. Read it first: its code can read and change your files.",
        )
      : say(
          "You opened this link before, so this is your copy, with your changes. For a fresh one, delete it and use the link again.",
        );
    Notification.info(news, PASSES);
    return path;
  } catch (error) {
    await showFailure(say("The link could not be opened"), error);
  }
}

function openLinks(app: JupyterFrontEnd, documents: IDocumentManager, drive: Drive, isLab: boolean): void {
  const open = async (links: Link[]): Promise<void> => {
    // The single-notebook view counts as restored only once it shows a document.
    await (isLab ? app.restored : app.started);
    const path = await receive(drive, links);
    // With nothing to show, the single-notebook view would stay blank.
    if (!path) return isLab ? undefined : location.assign(`${borchBoot.siteUrl}tree/index.html`);
    // A reload then shows the user's copy, and asks for nothing.
    const address = addressWithoutLinks();
    if (!isLab) address.searchParams.set("path", path);
    history.replaceState(history.state, "", address);
    documents.openOrReveal(path, "Notebook", undefined, isLab ? {} : { ref: "_noref" });
  };
  // Read at once, before Jupyter rewrites the address.
  const first = linksIn(location);
  if (first.length > 0) void open(first);
  // A link that differs from the tab's address only in its fragment loads no page.
  addEventListener("hashchange", ({ newURL }) => {
    const links = linksIn(new URL(new URL(newURL).hash, borchBoot.siteUrl));
    if (links.length === 0) return;
    if (isLab) void open(links);
    else location.reload();
  });
}

/** A command that puts the notebook at `pathOf()` in a link. */
function copying(
  app: JupyterFrontEnd,
  documents: IDocumentManager,
  drive: Drive,
  isLab: boolean,
  pathOf: () => string | undefined,
): CommandRegistry.ICommandOptions {
  const copy = async (path: string): Promise<void> => {
    // An open notebook is taken as it is on the screen, saved or not.
    const open = openDocuments(app, documents).find(
      (context) => context.path === path && context.isReady && "cells" in context.model,
    );
    const json = open?.model.toJSON() ?? JSON.parse((await drive.get(path, { format: "text" })).content);
    await copyLink(isLab ? "lab" : "notebooks", nameOf(path), json);
  };
  return {
    label: say("Copy Link"),
    caption: say("Copy a link that holds this notebook"),
    isEnabled: () => pathOf()?.endsWith(".ipynb") ?? false,
    execute: () => copy(pathOf() ?? "").catch((error) => showFailure(say("No link was made"), error)),
  };
}

export const linksPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:links",
  description: "Opens notebooks from links, and puts them in links.",
  autoStart: true,
  requires: [IDefaultDrive, IDocumentManager],
  optional: [ILabShell, ICommandPalette, IFileBrowserFactory],
  activate(
    app: JupyterFrontEnd,
    drive: Drive,
    documents: IDocumentManager,
    lab: ILabShell | null,
    palette: ICommandPalette | null,
    browsers: IFileBrowserFactory | null,
  ) {
    const { commands, shell } = app;
    const isLab = lab !== null;
    holdBackPictures(app, documents, drive);
    openLinks(app, documents, drive, isLab);

    const current = (): string | undefined =>
      shell.currentWidget ? documents.contextForWidget(shell.currentWidget)?.path : undefined;
    commands.addCommand("borch:copy-link", copying(app, documents, drive, isLab, current));
    palette?.addItem({ command: "borch:copy-link", category: say("File Operations") });
    const selected = (): string | undefined => {
      const [first, ...more] = browsers?.tracker.currentWidget?.selectedItems() ?? [];
      return more.length === 0 ? first?.path : undefined;
    };
    // The file browser's menu has this id. JupyterLite's command would copy a path that only this browser has.
    commands.addCommand("filebrowser:share-main", copying(app, documents, drive, isLab, selected));
  },
};
