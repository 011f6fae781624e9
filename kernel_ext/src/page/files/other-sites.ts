/**
 * The files of this origin's other stores. A site that moves to another path gets a new store, and the browser
 * cannot tell its old one from a neighbour's, so the user is asked.
 */

import { Dialog, InputDialog, Notification, showDialog } from "@jupyterlab/apputils";
import { openDB } from "idb";
import { say, sayCount } from "../../say";
import { Disk } from "../../store/disk";
import { DATABASE_PREFIX, FORMAT, type Format1Record, isShipped } from "../../store/schema";
import { Store } from "../../store/store";
import type { Files } from "./files";
import { type Collection, merge, removedFrom } from "./merge";
import { action, STAYS, withProgress } from "./notices";

interface OtherStore {
  name: string;
  version: number;
}

/** A store in format 1 is only read: its site may still run the first release, which could not open another format. */
async function withFormat1<T>(name: string, use: (collection: Collection) => Promise<T>): Promise<T> {
  const database = await openDB(DATABASE_PREFIX + name);
  try {
    const records: Format1Record[] = await database.getAll("files");
    return await use({
      entries: records.map(({ path, content }) => ({
        path,
        read: content ? async () => content : undefined,
      })),
      delivered: new Map(records.flatMap(({ path, basedOn }) => (basedOn ? [[path, basedOn]] : []))),
    });
  } finally {
    database.close();
  }
}

async function withFilesOf<T>(
  { name, version }: OtherStore,
  use: (collection: Collection) => Promise<T>,
): Promise<T> {
  if (version === 1) return withFormat1(name, use);
  const store = await Store.open(name);
  try {
    const disk = new Disk(store, "");
    const [nodes, delivered] = await store.look((tree) =>
      Promise.all([tree.walk(), tree.state("delivered")]),
    );
    // What that site shipped is not the user's.
    const entries = nodes
      .filter(([, node]) => !isShipped(node))
      .map(([path, { id, isFolder }]) => ({
        path,
        read: isFolder ? undefined : async () => (await disk.snapshot(id)).blob,
      }));
    return await use({ entries, delivered, removed: removedFrom(nodes, delivered) });
  } finally {
    store.close();
  }
}

/** Those that hold any file of the user's, each with a description. */
async function otherStores({ store }: Files, except: string[] = []): Promise<Map<string, OtherStore>> {
  const found = new Map<string, OtherStore>();
  for (const { name: database = "", version = 0 } of await indexedDB.databases()) {
    const name = database.slice(DATABASE_PREFIX.length);
    if (!database.startsWith(DATABASE_PREFIX) || version > FORMAT || [store.name, ...except].includes(name))
      continue;
    const count = await withFilesOf(
      { name, version },
      async ({ entries }) => entries.filter(({ read }) => read).length,
    );
    const description = sayCount(count, "1 file from {site}", "{count} files from {site}", {
      site: shown(name),
    });
    if (count > 0) found.set(description, { name, version });
  }
  return found;
}

/** A store is named after its site's path, unless the teacher has named it. */
const shown = (name: string): string => (name.startsWith("/") ? name.replaceAll("%20", " ") : name);

function noteAnswer({ store }: Files, name: string): Promise<void> {
  return store.change(async (tree) => tree.setState("answered", [...(await tree.state("answered")), name]));
}

function bringOver(files: Files, other: OtherStore): Promise<void> {
  const source = shown(other.name);
  const copying = say("Copying from {source}", { source });
  const failure = (cause: string): string =>
    say("The files of {source} could not be copied: {cause}", { source, cause });
  return withProgress(copying, failure, async (progress) => {
    const { added, remarks } = await withFilesOf(other, (collection) =>
      merge(files, collection, (share) => progress(copying, share)),
    );
    await noteAnswer(files, other.name);
    const copied = sayCount(added, "Copied 1 file from {source}.", "Copied {count} files from {source}.", {
      source,
    });
    return [copied, ...remarks].join(" ");
  });
}

export async function offerOtherStores(files: Files): Promise<void> {
  const answered = await files.store.look((tree) => tree.state("answered"));
  for (const [description, other] of await otherStores(files, answered)) {
    const actions = [
      action(say("Bring them over"), () => bringOver(files, other)),
      action(say("That is another site"), () => noteAnswer(files, other.name)),
    ];
    Notification.info(say("Has this site moved? This browser has {files}.", { files: description }), {
      ...STAYS,
      actions,
    });
  }
}

export async function chooseOtherStore(files: Files): Promise<void> {
  const title = say("Bring Files from Another Address");
  const stores = await otherStores(files);
  if (stores.size === 0) {
    const body = say(
      "This browser has no files from another site on {host}. From elsewhere, restore a backup.",
      { host: location.host },
    );
    return void (await showDialog({ title, body, buttons: [Dialog.okButton()] }));
  }
  const { value } = await InputDialog.getItem({
    title,
    items: [...stores.keys()],
    okLabel: say("Bring them over"),
  });
  if (value) await bringOver(files, stores.get(value) as OtherStore);
}
