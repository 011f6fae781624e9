/**
 * Makes format 2 out of nothing or out of format 1.
 *
 * It is one transaction, so an interruption leaves format 1 as it was. No bytes are copied, so it needs no room:
 * a file's Blob stays in its old record until the file is first changed.
 */

import { folderOf, labelled, nameOf } from "./paths";
import {
  ABOVE_ROOT,
  CHECKPOINTS,
  type Content,
  type Database,
  emptyContent,
  type Format1Record,
  type Format1Store,
  type Id,
  newId,
  ROOT,
  type Transaction,
  unawaited,
} from "./schema";
import { Tree } from "./tree";

function contentOf(store: Format1Store, { path, content, modified }: Format1Record): Content {
  return { ...emptyContent(), size: content?.size ?? 0, source: { store, key: path }, modified };
}

async function adoptFormat1(tree: Tree): Promise<void> {
  const [records, checkpoints] = await Promise.all(
    (["files", "checkpoints"] as const).map((store) => tree.transaction.objectStore(store).getAll()),
  );
  const folders = new Map<string, Id>([["", ROOT]]);
  const folderAt = (path: string, modified: number): Id => {
    if (!folders.has(path)) {
      const place = { parent: folderAt(folderOf(path), modified), name: nameOf(path) };
      folders.set(path, tree.put({ ...emptyContent(), ...place, id: newId(), isFolder: true, modified }).id);
    }
    return folders.get(path) as Id;
  };
  // Format 1 let a folder go without a record, and so a file could have a folder's path.
  for (const { path, content, modified } of records) folderAt(content ? folderOf(path) : path, modified);
  const taken = new Set([...folders.keys(), ...records.map(({ path }) => path)]);
  const files = new Map<string, Id>();
  for (const record of records.filter(({ content }) => content)) {
    const path = folders.has(record.path)
      ? (labelled(record.path, " (file)").find((other) => !taken.has(other)) as string)
      : record.path;
    const place = { parent: folderAt(folderOf(path), 0), name: nameOf(path) };
    files.set(
      record.path,
      tree.put({ ...contentOf("files", record), ...place, id: newId(), isFolder: false }).id,
    );
  }
  for (const record of checkpoints) {
    const place = { parent: CHECKPOINTS, name: String(files.get(record.path)) };
    if (files.has(record.path))
      tree.put({ ...contentOf("checkpoints", record), ...place, id: newId(), isFolder: false });
    // It is of a file that has gone, or of a lesson that was only opened.
    else unawaited(tree.transaction.objectStore("checkpoints").delete(record.path));
  }
  tree.setState(
    "delivered",
    new Map(records.flatMap(({ path, basedOn }) => (basedOn ? [[path, basedOn]] : []))),
  );
}

export async function upgrade(database: Database, from: number, transaction: Transaction): Promise<void> {
  if (from === 0)
    for (const store of ["files", "checkpoints"] as const)
      database.createObjectStore(store, { keyPath: "path" });
  const nodes = database.createObjectStore("nodes", { keyPath: "id" });
  nodes.createIndex("place", ["parent", "name"], { unique: true });
  nodes.createIndex("shipped", "source.shipped");
  // To follow a key path, a browser makes one more copy of each value.
  database.createObjectStore("extents");
  database.createObjectStore("state");
  const tree = new Tree(transaction);
  tree.put({ ...emptyContent(), id: ROOT, parent: ABOVE_ROOT, name: "", isFolder: true });
  tree.setState("revision", 0);
  tree.setState("answered", []);
  await adoptFormat1(tree);
}
