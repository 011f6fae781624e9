/** Files and folders within one transaction. Whatever a disk does in one step is one step here. */

import { DiskError } from "./errors";
import { Extents } from "./extents";
import { joined, labelled, namesOf } from "./paths";
import {
  ABOVE_ROOT,
  type Bytes,
  CHECKPOINTS,
  type Content,
  emptyContent,
  HUB_CACHE,
  type Id,
  LIMBO,
  type Node,
  newId,
  ROOT,
  type State,
  type Transaction,
  unawaited,
} from "./schema";

export interface Place {
  parent: Id;
  name: string;
}

/** What pages act on, besides listing a folder again. */
export type News =
  | { type: "moved"; from: string; to: string; isFolder: boolean; byCode: boolean }
  /** The user asked for other contents, so an open document should show them. */
  | { type: "replaced"; path: string }
  | { type: "refused"; path: string }
  /** Which of the site's files wait for the user's answer may have changed. */
  | { type: "delivered" }
  /** Opening a document makes one, so it is no sign of work. */
  | { type: "checkpoint" };

/** This page or worker. */
export const CLIENT = newId();
const LONGEST_NAME = 255;
/** It is stored at its first change. With this name, no path below it can be that of a user's file. */
const UNUSED_HUB_CACHE: Node = {
  ...emptyContent(),
  id: HUB_CACHE,
  parent: ABOVE_ROOT,
  name: "/huggingface",
  isFolder: true,
};

/** Python notices a change by the time alone, so two within a millisecond still get different times. */
function after(modified: number): number {
  const now = Date.now();
  return modified >= now && modified < now + 1000 ? modified + 1 : now;
}

const contentOf = ({ size, body, source, version, modified }: Content): Content => ({
  size,
  body,
  source,
  version,
  modified,
});

const inLimbo = (id: Id): Place & Pick<Node, "unnamed"> => ({
  parent: LIMBO,
  name: String(id),
  unnamed: { by: CLIENT, at: Date.now() },
});

export class Tree {
  readonly written = new Map<Id, Node>();
  readonly news: News[] = [];
  private readonly nodes;

  constructor(readonly transaction: Transaction) {
    this.nodes = transaction.objectStore("nodes");
  }

  state<Key extends keyof State>(key: Key): Promise<State[Key]> {
    return this.transaction.objectStore("state").get(key) as Promise<State[Key]>;
  }

  setState<Key extends keyof State>(key: Key, value: State[Key]): void {
    unawaited(this.transaction.objectStore("state").put(value, key));
  }

  get(id: Id): Promise<Node | undefined> {
    const stored = this.nodes.get(id);
    return id === HUB_CACHE ? stored.then((node) => node ?? UNUSED_HUB_CACHE) : stored;
  }

  async node(id: Id): Promise<Node> {
    const node = await this.get(id);
    if (!node) throw new DiskError("ESTALE");
    return node;
  }

  at({ parent, name }: Place): Promise<Node | undefined> {
    return this.nodes.index("place").get([parent, name]);
  }

  children(parent: Id, most?: number): Promise<Node[]> {
    return this.nodes.index("place").getAll(IDBKeyRange.bound([parent, ""], [parent, []]), most);
  }

  async find(path: string): Promise<Node | undefined> {
    let node = await this.get(ROOT);
    for (const name of namesOf(path)) node = node && (await this.at({ parent: node.id, name }));
    return node;
  }

  /** Everything below a folder, by its path from there. Folders come before what they hold. */
  async walk(folder: Id = ROOT, path = ""): Promise<[string, Node][]> {
    const below = (await this.children(folder)).map(async (node): Promise<[string, Node][]> => {
      const inner = joined(path, node.name);
      return [[inner, node], ...(node.isFolder ? await this.walk(node.id, inner) : [])];
    });
    return (await Promise.all(below)).flat();
  }

  /** The node and its folders, from the top down and without the root. */
  async lineage(id: Id): Promise<Node[]> {
    const node = id > ROOT || id === HUB_CACHE ? await this.get(id) : undefined;
    return node ? [...(await this.lineage(node.parent)), node] : [];
  }

  async pathOf(id: Id): Promise<string> {
    return (await this.lineage(id)).map(({ name }) => name).join("/");
  }

  async freePath(path: string, label: string, separator?: string): Promise<string> {
    const candidates = labelled(path, label, separator);
    for (;;) {
      const { value } = candidates.next();
      if (!(await this.find(value))) return value;
    }
  }

  /** The files at or below `path` whose bytes are still the site's. Those never leave their path. */
  async shippedAt(path: string): Promise<Node[]> {
    const index = this.nodes.index("shipped");
    const below = IDBKeyRange.bound(`${path}/`, `${path}0`, false, true);
    const nodes = (await Promise.all([index.getAll(path), index.getAll(below)])).flat();
    return nodes.filter(({ parent }) => parent !== LIMBO);
  }

  checkpointOf({ id }: Node): Promise<Node | undefined> {
    return this.at({ parent: CHECKPOINTS, name: String(id) });
  }

  extents({ body }: Node): Extents {
    return new Extents(this.transaction, body);
  }

  put(node: Node): Node {
    unawaited(this.nodes.put(node));
    this.written.set(node.id, node);
    return node;
  }

  async create(place: Place, isFolder: boolean): Promise<Node> {
    const [taken] = await Promise.all([this.at(place), this.enter(place)]);
    if (taken) throw new DiskError("EEXIST");
    return this.put({ ...emptyContent(), parent: place.parent, name: place.name, id: newId(), isFolder });
  }

  /** Notes that a folder's entries have changed. */
  async touch(id: Id): Promise<Node | undefined> {
    const folder = await this.get(id);
    return folder && this.put({ ...folder, modified: after(folder.modified) });
  }

  /** An empty file that has no name yet. */
  createUnnamed(id: Id): Node {
    return this.put({ ...emptyContent(), ...inLimbo(id), id, isFolder: false });
  }

  async makeFolders(path: string): Promise<Node> {
    let folder = await this.node(ROOT);
    for (const name of namesOf(path)) {
      const place = { parent: folder.id, name };
      folder = (await this.at(place)) ?? (await this.create(place, true));
      if (!folder.isFolder) throw new DiskError("ENOTDIR");
    }
    return folder;
  }

  /** With no position, it appends. */
  async write(node: Node, position: number | undefined, bytes: Bytes): Promise<Node> {
    const start = position ?? node.size;
    await this.extents(node).write(start, bytes, node.size);
    return this.rewritten(node, Math.max(node.size, start + bytes.length));
  }

  async resize(node: Node, size: number): Promise<Node> {
    if (size < node.size) await this.extents(node).clear(size, node.size);
    return this.rewritten(node, size);
  }

  /** Each file gets the other's contents, and no bytes move. Returns the first. */
  exchange(first: Node, second: Node): Node {
    this.put({ ...second, ...contentOf(first) });
    return this.put({ ...first, ...contentOf(second) });
  }

  /** As `unlink` or `rmdir`. */
  async remove(place: Place, isFolder: boolean): Promise<void> {
    const node = await this.at(place);
    if (!node) throw new DiskError("ENOENT");
    await this.checkRemovable(node, isFolder);
    await this.discard(node);
  }

  /** Takes its name, and those of all below it. Whoever has one open can go on until they close it. */
  async discard(node: Node): Promise<void> {
    const below = node.isFolder ? await this.walk(node.id) : [];
    for (const one of [node, ...below.map(([, inner]) => inner)]) this.put({ ...one, ...inLimbo(one.id) });
    await this.touch(node.parent);
  }

  /** As `rename`. */
  async move(node: Node, place: Place): Promise<Node> {
    const [taken, folders] = await Promise.all([this.at(place), this.lineage(place.parent)]);
    if (taken?.id === node.id) return node;
    if (folders.some(({ id }) => id === node.id)) throw new DiskError("EINVAL");
    if (taken) {
      if ((await this.lineage(node.parent)).some(({ id }) => id === taken.id))
        throw new DiskError("ENOTEMPTY");
      await this.checkRemovable(taken, node.isFolder);
      await this.discard(taken);
    }
    await Promise.all([this.enter(place), place.parent !== node.parent && this.touch(node.parent)]);
    return this.put({ ...node, parent: place.parent, name: place.name, unnamed: undefined });
  }

  /** Only deletes, which a browser allows even when the quota is full. */
  async erase(node: Node): Promise<void> {
    const [inside, checkpoint] = await Promise.all([this.children(node.id), this.checkpointOf(node)]);
    await Promise.all([...inside, checkpoint].map((inner) => inner && this.erase(inner)));
    unawaited(this.nodes.delete(node.id));
    this.extents(node).erase();
    if (node.source && "store" in node.source)
      unawaited(this.transaction.objectStore(node.source.store).delete(node.source.key));
  }

  private rewritten(node: Node, size: number): Node {
    return this.put({ ...node, size, version: newId(), modified: after(node.modified) });
  }

  private async checkRemovable(node: Node, isFolder: boolean): Promise<void> {
    if (node.isFolder !== isFolder) throw new DiskError(isFolder ? "ENOTDIR" : "EISDIR");
    if (isFolder && (await this.children(node.id, 1)).length > 0) throw new DiskError("ENOTEMPTY");
  }

  /** Checks that a name can be given, and notes that its folder changes. */
  private async enter({ parent, name }: Place): Promise<void> {
    if (new TextEncoder().encode(name).length > LONGEST_NAME) throw new DiskError("ENAMETOOLONG");
    if (parent === CHECKPOINTS) return;
    const folder = await this.touch(parent);
    if (!folder || folder.parent === LIMBO) throw new DiskError("ENOENT");
    if (!folder.isFolder) throw new DiskError("ENOTDIR");
  }
}
