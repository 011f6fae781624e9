/** Adds files from elsewhere to the user's. Nothing of the user's is overwritten, and nothing is added twice. */

import { say, sayCount } from "../../say";
import { DiskError } from "../../store/errors";
import { joined, labelled, namesOf } from "../../store/paths";
import { isShipped, type Node } from "../../store/schema";
import { MY_COPY, UNKNOWN_VERSION } from "../../store/shipped";
import type { Tree } from "../../store/tree";
import type { Files } from "./files";
import { haveSameBytes, toBlob } from "./formats";

export interface Incoming {
  path: string;
  /** Absent for a folder. */
  read?(): Promise<Blob>;
  /** It is one of its site's own files, as that site shipped it. */
  isUntouched?: boolean;
}

export interface Collection {
  entries: Incoming[];
  /** The versions of its site's files that its owner had been given. */
  delivered?: Map<string, string>;
  /** Those of them that its owner had removed or moved away. */
  removed?: string[];
}

const RESTORED = " (restored)";

/** The interface keeps each source as one string, where other programs write a list of lines. */
async function wasSavedInTheInterface(blob: Blob): Promise<boolean> {
  try {
    const content = JSON.parse(await blob.text());
    const hasWholeSources = content.cells.every(
      ({ source }: { source: unknown }) => typeof source === "string",
    );
    return hasWholeSources && (await haveSameBytes(blob, toBlob({ format: "json", content })));
  } catch {
    return false;
  }
}

class Merge {
  added = 0;
  readonly beside: string[] = [];
  /** Files that were as the site shipped them, and are gone here. They come back in the site's version. */
  readonly missing: string[] = [];

  constructor(
    private readonly files: Files,
    private readonly delivered: Collection["delivered"],
  ) {}

  async add({ path: given, read, isUntouched }: Incoming): Promise<void> {
    if (isUntouched && this.files.shipped.files.has(given)) {
      const node = await this.files.find(given);
      if (!node) this.missing.push(given);
      if (!node || isShipped(node)) return;
    }
    const path = await this.files.store.look((tree) => this.pastFiles(tree, given, !read));
    const old = await this.files.find(path);
    if (!read)
      return old ? undefined : void (await this.files.store.change((tree) => tree.makeFolders(path)));
    const blob = await read();
    if (await this.holds(old, blob)) return;
    const takesItsPlace = !old || (isShipped(old) && (await this.isAnEdit(path, blob)));
    if (old && (await this.isBeside(path, blob))) return;
    const target = takesItsPlace ? path : await this.files.freePath(path, RESTORED);
    await this.save(target, blob);
    this.added++;
    if (target !== given) this.beside.push(target);
  }

  /** Where `path` can go, if a file has the name of one of its folders. */
  private async pastFiles(tree: Tree, path: string, isFolder: boolean): Promise<string> {
    const names = namesOf(path);
    let folder = "";
    for (const name of isFolder ? names : names.slice(0, -1)) {
      folder = joined(folder, name);
      for (const others = labelled(folder, RESTORED); (await tree.find(folder))?.isFolder === false; )
        folder = others.next().value;
    }
    return isFolder ? folder : joined(folder, names.at(-1) as string);
  }

  /** A zip that does not say may hold an older version of the site's file, and that must not replace the new one. */
  private async isAnEdit(path: string, blob: Blob): Promise<boolean> {
    return this.delivered !== undefined || (path.endsWith(".ipynb") && wasSavedInTheInterface(blob));
  }

  private async holds(node: Node | undefined, blob: Blob): Promise<boolean> {
    return (
      node?.isFolder === false && node.size === blob.size && haveSameBytes(await this.files.read(node), blob)
    );
  }

  private async isBeside(path: string, blob: Blob): Promise<boolean> {
    for (const label of [RESTORED, MY_COPY]) {
      for (const other of labelled(path, label)) {
        const node = await this.files.find(other);
        if (!node) break;
        if (await this.holds(node, blob)) return true;
      }
    }
    return false;
  }

  private async save(path: string, blob: Blob): Promise<void> {
    const also = async (tree: Tree, old: Node | undefined): Promise<void> => {
      // Another tab has just saved it.
      if (old && !isShipped(old)) throw new DiskError("EEXIST");
      tree.news.push({ type: "replaced", path });
      if (!this.files.shipped.files.has(path)) return;
      const versions = await tree.state("delivered");
      tree.setState("delivered", versions.set(path, this.delivered?.get(path) ?? UNKNOWN_VERSION));
      tree.news.push({ type: "delivered" });
    };
    await this.files.disk.save(path, blob, { durability: "relaxed", also }).catch((error) => {
      throw new Error(
        say("{path} was not saved, and so neither was what follows it: {cause}", {
          path,
          cause: error.message,
        }),
      );
    });
  }
}

/** Returns how many files were added, and sentences on what else the user should know. */
export async function merge(
  files: Files,
  { entries, delivered, removed = [] }: Collection,
  progress: (share: number) => void,
): Promise<{ added: number; remarks: string[] }> {
  const merging = new Merge(files, delivered);
  for (const [done, entry] of entries.entries()) {
    progress(done / entries.length);
    await merging.add(entry);
  }
  const present = new Set(entries.map(({ path }) => path));
  const gone = await files.store.change((tree) => files.shipped.withdraw(tree, removed, present), "strict");
  const { beside, missing } = merging;
  const added = merging.added + (missing.length > 0 ? await files.shipped.bringBack(missing) : 0);
  const [path] = beside;
  const remarks = [
    added === 0 && say("All of them are here already."),
    beside.length === 1 && say("Where a name was taken, both are kept: see {path}.", { path }),
    beside.length > 1 &&
      sayCount(
        beside.length - 1,
        "Where a name was taken, both are kept: see {path} and 1 other.",
        "Where a name was taken, both are kept: see {path} and {count} others.",
        { path },
      ),
    gone > 0 &&
      sayCount(
        gone,
        "1 file of the site's, removed there, is removed here too.",
        "{count} files of the site's, removed there, are removed here too.",
      ),
  ];
  return { added, remarks: remarks.filter((remark) => remark !== false) };
}

/** Those of the site's paths that were delivered, and are no longer among `nodes`. */
export function removedFrom(nodes: [string, Node][], delivered: Map<string, string>): string[] {
  const present = new Set(nodes.map(([path]) => path));
  return [...delivered.keys()].filter((path) => !present.has(path));
}
