/**
 * Delivers the site's own files into the store.
 *
 * Each is given once, so a removal lasts. One that the user has not touched follows the site from build to build,
 * and its bytes stay on the site.
 */

import { hasCode } from "./errors";
import { folderOf, isUnder, nameOf, namesOf } from "./paths";
import { emptyContent, type Id, isShipped, type Node, newId, type State } from "./schema";
import type { Store } from "./store";
import type { Tree } from "./tree";

export interface ShippedFile {
  /** An empty folder has none. */
  hash?: string;
  size: number;
  modified: number;
}

type Delivered = State["delivered"];

export const MY_COPY = " (my copy)";
/** In place of a hash, for a file that came from a backup which does not say what it began from. */
export const UNKNOWN_VERSION = "unknown";

export class Shipped {
  constructor(
    private readonly store: Store,
    readonly files: ReadonlyMap<string, ShippedFile>,
  ) {}

  hashOf(path: string): string {
    return this.files.get(path)?.hash ?? "folder";
  }

  /** The site's paths at or below `path`, or all of them. */
  under(path?: string): string[] {
    return [...this.files.keys()].filter((other) => path === undefined || isUnder(other, path));
  }

  /** Brings the store up to this build, as far as that overwrites nothing of the user's. */
  async deliver(): Promise<void> {
    const before = await this.store.look((tree) => tree.state("delivered"));
    if (before.size === this.files.size && this.newSince(before).length === 0) return;
    await this.changing(async (tree, delivered) => {
      const gone = [...delivered.keys()].filter((path) => !this.files.has(path));
      for (const path of gone) delivered.delete(path);
      await this.withdraw(tree, gone, this.files);
      await this.place(tree, this.newSince(delivered), delivered);
    });
  }

  /** The files that have a new version, which something of the user's is in the way of. */
  async waiting(): Promise<{ path: string; isCertain: boolean }[]> {
    const delivered = await this.store.look((tree) => tree.state("delivered"));
    return this.newSince(delivered).map((path) => ({
      path,
      isCertain: delivered.get(path) !== UNKNOWN_VERSION,
    }));
  }

  /** Moves the user's copies aside for the new versions, unless another tab has settled them already. */
  take(paths: string[]): Promise<void> {
    return this.changing(async (tree, delivered) => {
      const unsettled = paths.filter((path) => delivered.get(path) !== this.hashOf(path));
      for (const path of unsettled) {
        await this.clearTheWay(tree, path);
        delivered.delete(path);
        tree.news.push({ type: "replaced", path });
      }
      await this.place(tree, unsettled, delivered);
    });
  }

  decline(paths: string[]): Promise<void> {
    return this.changing(async (_, delivered) => {
      for (const path of paths) delivered.set(path, this.hashOf(path));
    });
  }

  /** Puts back those of `paths` that were removed or moved away. Returns how many files that was. */
  bringBack(paths: string[]): Promise<number> {
    return this.changing(async (tree, delivered) => {
      const present = new Set((await tree.walk()).map(([other]) => other));
      const missing = paths.filter((other) => !present.has(other));
      for (const other of missing) delivered.delete(other);
      await this.place(tree, missing, delivered);
      return missing.filter((other) => delivered.has(other) && this.files.get(other)?.hash).length;
    });
  }

  private newSince(delivered: Delivered): string[] {
    return [...this.files.keys()].filter((path) => delivered.get(path) !== this.hashOf(path));
  }

  private changing<T>(work: (tree: Tree, delivered: Delivered) => Promise<T>): Promise<T> {
    return this.store.change(async (tree) => {
      const delivered = await tree.state("delivered");
      const result = await work(tree, delivered);
      tree.setState("delivered", delivered);
      tree.news.push({ type: "delivered" });
      return result;
    });
  }

  /** Folder by folder, since a request for each of 20,000 photos would take many seconds. */
  private async place(tree: Tree, paths: string[], delivered: Delivered): Promise<void> {
    for (const [folderPath, inside] of Map.groupBy(paths, folderOf)) {
      const isNeeded = inside.some((path) => !delivered.has(path));
      const folder = await (isNeeded ? tree.makeFolders(folderPath) : tree.find(folderPath)).catch(
        (error) => {
          if (!hasCode(error, "ENOTDIR")) throw error;
        },
      );
      if (isNeeded && !folder) continue;
      const present = new Map(
        (folder ? await tree.children(folder.id) : []).map((node) => [node.name, node]),
      );
      for (const path of inside) {
        const old = present.get(nameOf(path));
        const isFolder = !this.files.get(path)?.hash;
        if (old && !isShipped(old) && !(isFolder && old.isFolder)) continue;
        if (folder && (old ? !old.isFolder : !delivered.has(path)))
          tree.put(this.nodeFor(path, folder.id, old));
        delivered.set(path, this.hashOf(path));
      }
      if (folder) await tree.touch(folder.id);
    }
  }

  private nodeFor(path: string, parent: Id, old: Node | undefined): Node {
    const { hash, size, modified } = this.files.get(path) as ShippedFile;
    const content = { ...emptyContent(), size, modified, source: hash ? { shipped: path } : undefined };
    return { ...content, id: old?.id ?? newId(), parent, name: nameOf(path), isFolder: !hash };
  }

  /** Removes those of `paths` that are untouched, and counts them. Folders that this empties go too, unless `staying`. */
  async withdraw(tree: Tree, paths: string[], staying: { has(path: string): boolean }): Promise<number> {
    let files = 0;
    for (const path of paths) {
      let [at, node] = [path, await tree.find(path)];
      while (at && node && !staying.has(at) && (await this.isNotTheUsers(tree, node))) {
        await tree.discard(node);
        if (!node.isFolder) files++;
        [at, node] = [folderOf(at), await tree.get(node.parent)];
      }
    }
    return files;
  }

  private async isNotTheUsers(tree: Tree, node: Node): Promise<boolean> {
    return node.isFolder ? (await tree.children(node.id, 1)).length === 0 : isShipped(node);
  }

  /** What is in the way has the path itself, or is a file with the name of one of its folders. */
  private async clearTheWay(tree: Tree, path: string): Promise<void> {
    const names = namesOf(path);
    for (const depth of names.keys()) {
      const at = names.slice(0, depth + 1).join("/");
      const node = await tree.find(at);
      if (!node || isShipped(node)) return;
      if (node.isFolder && at !== path) continue;
      await tree.move(node, { parent: node.parent, name: nameOf(await tree.freePath(at, MY_COPY)) });
      return;
    }
  }
}
