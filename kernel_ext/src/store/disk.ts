/** The operations on files that take more than one transaction, since their bytes are many or lie elsewhere. */

import { say } from "../say";
import { DiskError, hasCode } from "./errors";
import { type Hold, hold } from "./holds";
import { folderOf, joined, nameOf } from "./paths";
import { type Bytes, CHECKPOINTS, type Id, type Node, newId, type Source } from "./schema";
import type { Store } from "./store";
import type { Place, Tree } from "./tree";

/** The most that one transaction carries, and so the most that a large file needs in memory. */
export const PIECE = 2 * 2 ** 20;
/** Sources are forgotten once they exceed both. */
const REMEMBERED = { sources: 16, bytes: 256e6 };
const COPIES_AT_A_TIME = 16;

/** A file's former contents, kept in case the new ones do not fit. */
export interface Kept {
  id: Id;
  hold: Hold;
}

interface SaveOptions {
  durability?: IDBTransactionDurability;
  /** Joins the step in which the file gets its contents, and may call it off by throwing. */
  also?(tree: Tree, old: Node | undefined): Promise<void>;
}

export class Disk {
  /** The least recently used comes first. */
  private readonly sources = new Map<string, Blob>();
  private sourceBytes = 0;

  constructor(
    readonly store: Store,
    /** Where the site has its own files. It ends in a slash. */
    private readonly shippedUrl: string,
  ) {}

  urlOf(shipped: string): string {
    return this.shippedUrl + shipped.split("/").map(encodeURIComponent).join("/");
  }

  /** Up to `length` bytes, and the file as it was when they were read. */
  async read(id: Id, start: number, length: number): Promise<{ node: Node; bytes: Bytes }> {
    const { node, bytes } = await this.store.look(async (tree) => {
      const node = await tree.node(id);
      const stop = Math.min(start + length, node.size);
      return {
        node,
        bytes: node.source || stop <= start ? null : await tree.extents(node).read(start, stop),
      };
    });
    if (bytes || !node.source) return { node, bytes: bytes ?? new Uint8Array() };
    return { node, bytes: await (await this.blobOf(node, node.source)).slice(start, start + length).bytes() };
  }

  /** The whole of one version of a file, and which version that is. */
  snapshot(id: Id): Promise<{ node: Node; blob: Blob }> {
    return this.store
      .look(async (tree) => {
        const [node, parts] = [await tree.node(id), [] as Blob[]];
        for (let start = 0; start < node.size && !node.source; start += PIECE)
          parts.push(new Blob([await tree.extents(node).read(start, Math.min(start + PIECE, node.size))]));
        return { node, parts };
      })
      .then(async ({ node, parts }) => ({
        node,
        blob: node.source ? await this.blobOf(node, node.source) : new Blob(parts),
      }));
  }

  /** With no position it appends, at the end that the file has at that instant. */
  write(id: Id, position: number | undefined, bytes: Bytes): Promise<Node> {
    return this.edit(id, (tree, node) => tree.write(node, position, bytes));
  }

  async resize(id: Id, size: number): Promise<void> {
    if (size > 0) await this.edit(id, (tree, node) => tree.resize(node, size));
    else await this.letGo(await this.empty(id));
  }

  /** Empties a file, but keeps what it held until `letGo` or `bringBack`. */
  async empty(id: Id): Promise<Kept> {
    const kept = await this.heldId();
    try {
      await this.store.change(async (tree) => {
        const node = await tree.node(id);
        await tree.resize(
          { ...tree.exchange(node, tree.createUnnamed(kept.id)), modified: node.modified },
          0,
        );
      });
    } catch (error) {
      await kept.hold.release();
      throw error;
    }
    return kept;
  }

  async bringBack(id: Id, kept: Kept): Promise<void> {
    // The exchange needs a little room itself.
    await this.store.free(async (tree) => tree.extents(await tree.node(id)).erase());
    await this.store.change(async (tree) => tree.exchange(await tree.node(id), await tree.node(kept.id)));
  }

  async letGo({ hold }: Kept): Promise<void> {
    await hold.release();
    this.store.sweepSoon();
  }

  /** Replaces or makes a file in one step, with its folders. */
  save(path: string, content: Blob, { durability = "strict", also }: SaveOptions = {}): Promise<Node> {
    return this.drafted(content, durability, async (tree, draft) => {
      const place = { parent: (await tree.makeFolders(folderOf(path))).id, name: nameOf(path) };
      const old = await tree.at(place);
      if (old?.isFolder) throw new DiskError("EISDIR");
      await also?.(tree, old);
      return old ? tree.exchange(old, draft) : tree.move(draft, place);
    });
  }

  saveCheckpoint({ id }: Node, content: Blob): Promise<Node> {
    const place = { parent: CHECKPOINTS, name: String(id) };
    return this.drafted(content, "relaxed", (tree, draft) => {
      tree.news.push({ type: "checkpoint" });
      return tree.move(draft, place);
    });
  }

  /** What the site shipped becomes the user's own when it moves, since the site's next build may not have it. */
  async move(from: Place, to: Place, by: "code" | "hand"): Promise<void> {
    const shipped = await this.store.change(async (tree) => {
      const [node, taken] = await Promise.all([tree.at(from), tree.at(to)]);
      if (!node) throw new DiskError("ENOENT");
      if (taken?.id === node.id) return [];
      if (taken && by === "hand") throw new DiskError("EEXIST");
      const [old, path] = await Promise.all(
        [from, to].map(async ({ parent, name }) => joined(await tree.pathOf(parent), name)),
      );
      const shipped = await tree.shippedAt(old);
      if (shipped.length > 0) return shipped;
      await tree.move(node, to);
      tree.news.push({ type: "moved", from: old, to: path, isFolder: node.isFolder, byCode: by === "code" });
      return [];
    });
    if (shipped.length === 0) return;
    while (shipped.length > 0)
      await Promise.all(shipped.splice(0, COPIES_AT_A_TIME).map((node) => this.copyIn(node)));
    await this.move(from, to, by);
  }

  /** `discarding` takes the name at `place` away. With the quota full even that may not fit, so then it is erased. */
  async remove(place: Place, discarding: (tree: Tree) => Promise<void>): Promise<void> {
    try {
      await this.store.change(discarding);
    } catch (error) {
      if (!hasCode(error, "ENOSPC")) throw error;
      await this.store.free(async (tree) => {
        const node = await tree.at(place);
        if (node) await tree.erase(node);
      });
    }
  }

  private async edit(id: Id, work: (tree: Tree, node: Node) => Promise<Node>): Promise<Node> {
    for (;;) {
      const node = await this.store.change(async (tree) => {
        const node = await tree.node(id);
        return node.source ? node : work(tree, node);
      });
      if (!node.source) return node;
      await this.copyIn(node);
    }
  }

  /** Brings a file's bytes from their source into extents. To its readers nothing changes. */
  private async copyIn({ id }: Node): Promise<void> {
    const { node: copied, blob } = await this.snapshot(id);
    await this.drafted(blob, "relaxed", async (tree, draft) => {
      const node = await tree.node(id);
      if (!node.source || node.version !== copied.version) return node;
      return tree.exchange(node, { ...draft, version: node.version, modified: node.modified });
    });
  }

  /** Stores `content` with no name, where nobody sees half of it, and lets `finish` put it in its place. */
  private async drafted(
    content: Blob,
    durability: IDBTransactionDurability,
    finish: (tree: Tree, draft: Node) => Promise<Node>,
  ): Promise<Node> {
    const draft = await this.heldId();
    try {
      for (let start = 0; ; start += PIECE) {
        const bytes = await content.slice(start, start + PIECE).bytes();
        const extend = async (tree: Tree): Promise<Node> =>
          tree.write(start === 0 ? tree.createUnnamed(draft.id) : await tree.node(draft.id), start, bytes);
        if (start + PIECE >= content.size)
          return await this.store.change(async (tree) => finish(tree, await extend(tree)), durability);
        await this.store.change(extend);
      }
    } finally {
      await this.letGo(draft);
    }
  }

  private async heldId(): Promise<Kept> {
    const id = newId();
    const held = hold(id);
    await held.granted;
    return { id, hold: held };
  }

  /** The browser keeps a Blob on its disk, so a slice of one costs only the slice. */
  private async blobOf({ body, version, size }: Node, source: Source): Promise<Blob> {
    const key = `${body} ${version}`;
    const blob = this.sources.get(key) ?? (await this.load(source));
    // With no service worker, nothing holds a page to its build.
    if ("shipped" in source && blob.size !== size)
      throw new Error(
        say("The site has a new version of {path}. Save your work, and reload the page.", {
          path: source.shipped,
        }),
      );
    if (!this.sources.delete(key)) this.sourceBytes += blob.size;
    this.sources.set(key, blob);
    for (const [oldKey, old] of this.sources) {
      if (this.sources.size <= REMEMBERED.sources || this.sourceBytes <= REMEMBERED.bytes) break;
      this.sources.delete(oldKey);
      this.sourceBytes -= old.size;
    }
    return blob;
  }

  private async load(source: Source): Promise<Blob> {
    if ("store" in source) {
      const record = await this.store.look((tree) =>
        tree.transaction.objectStore(source.store).get(source.key),
      );
      if (!record?.content) throw new DiskError("ESTALE");
      return record.content;
    }
    const response = await fetch(this.urlOf(source.shipped), { cache: "no-cache" }).catch(() => undefined);
    if (response?.ok) return response.blob();
    const reason = response ? `HTTP ${response.status}` : say("the site is out of reach");
    throw new Error(
      say("{path} could not be loaded from the site: {reason}", { path: source.shipped, reason }),
    );
  }
}
