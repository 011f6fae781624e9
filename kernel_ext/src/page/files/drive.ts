/** Jupyter's contents API over the store. */

import { PathExt } from "@jupyterlab/coreutils";
import { type Contents, ServerConnection } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";
import { say } from "../../say";
import { DiskError, hasCode } from "../../store/errors";
import { folderOf, joined, nameOf, namesOf } from "../../store/paths";
import { emptyContent, isShipped, type Node } from "../../store/schema";
import { areAlike } from "../notebook-format";
import type { Files } from "./files";
import { fromBlob, haveSameBytes, refusal, toBlob } from "./formats";

type Model = Contents.IModel;

const EMPTY_NOTEBOOK = { cells: [], metadata: {}, nbformat: 4, nbformat_minor: 5 };
const CHECKPOINT = "checkpoint";
/** An address keeps its file in memory, so that of a large one lapses once a download has had time to begin. */
const LARGE = { bytes: 20e6, milliseconds: 600_000 };

const clean = (path: string): string => namesOf(path).join("/");

function describe(
  path: string,
  { isFolder, size, modified, version }: Omit<Node, "id" | "parent" | "name">,
): Model {
  const time = new Date(modified).toISOString();
  return {
    name: nameOf(path),
    path,
    type: isFolder ? "directory" : path.endsWith(".ipynb") ? "notebook" : "file",
    size,
    created: time,
    last_modified: time,
    // By this Jupyter tells whether someone else has changed the file, which times would miss within half a second.
    hash: String(version),
    hash_algorithm: "version",
    writable: true,
    mimetype: "",
    content: null,
    format: null,
  };
}

export class Drive implements Contents.IDrive {
  readonly name = "BrowserStorage";
  readonly serverSettings = ServerConnection.makeSettings();
  readonly fileChanged: Signal<Contents.IDrive, Contents.IChangedArgs> = new Signal(this);
  /** With the notebook's JSON, before Jupyter has drawn any of it. */
  readonly notebookRead = new Signal<this, object>(this);
  isDisposed = false;
  /** An upload is stored once all of its chunks are here, so half a file never replaces a whole one. */
  private readonly uploads = new Map<string, Blob[]>();

  constructor(readonly files: Files) {}

  dispose(): void {
    this.isDisposed = true;
    Signal.clearData(this);
  }

  async get(given: string, options?: Contents.IFetchOptions): Promise<Model> {
    const [path, found] = [clean(given), await this.node(given)];
    if (options?.content === false) return describe(path, found);
    if (found.isFolder) {
      const inside = await this.files.store.look((tree) => tree.children(found.id));
      const content = inside.map((child) => describe(joined(path, child.name), child));
      return { ...describe(path, found), format: "json", content };
    }
    const { node, blob } = await this.files.disk.snapshot(found.id);
    const model = describe(path, node);
    const format =
      options?.format ?? (model.type === "notebook" && options?.type !== "file" ? "json" : undefined);
    const read = await fromBlob(blob, format, path);
    if (read.format === "json") this.notebookRead.emit(read.content);
    return { ...model, ...read };
  }

  async getDownloadUrl(path: string): Promise<string> {
    const node = await this.node(path);
    if (isShipped(node)) return this.files.disk.urlOf(clean(path));
    // Browsers sniff every image format but this one.
    const type = path.endsWith(".svg") ? "image/svg+xml" : "";
    const url = URL.createObjectURL(new Blob([await this.files.read(node)], { type }));
    if (node.size > LARGE.bytes) setTimeout(() => URL.revokeObjectURL(url), LARGE.milliseconds);
    return url;
  }

  async newUntitled({
    path = "",
    type = "notebook",
    ext = ".txt",
  }: Contents.ICreateOptions = {}): Promise<Model> {
    const name =
      { directory: "Untitled Folder", notebook: "Untitled.ipynb" }[type] ??
      `untitled${PathExt.normalizeExtension(ext)}`;
    const free = await this.files.freePath(joined(clean(path), name), "", "");
    const content = type === "notebook" ? toBlob({ format: "json", content: EMPTY_NOTEBOOK }) : new Blob();
    return this.announce("new", null, free, await this.write(free, type === "directory" ? null : content));
  }

  async save(given: string, model: Partial<Model> = {}): Promise<Model> {
    const path = clean(given);
    const parts = model.chunk === undefined || model.chunk === 1 ? [] : (this.uploads.get(path) ?? []);
    parts.push(toBlob(model));
    this.uploads.set(path, parts);
    if (model.chunk !== undefined && model.chunk !== -1)
      return describe(path, { ...emptyContent(), isFolder: false });
    this.uploads.delete(path);
    const content = model.type === "directory" ? null : new Blob(parts);
    const node =
      (content && (await this.stillShipped(path, content, model))) ?? (await this.write(path, content));
    return this.announce("save", null, path, node);
  }

  async delete(path: string): Promise<void> {
    const node = await this.node(path);
    await this.files.disk.remove(node, async (tree) => tree.discard(await tree.node(node.id)));
    this.fileChanged.emit({ type: "delete", oldValue: { path }, newValue: null });
  }

  async rename(from: string, given: string): Promise<Model> {
    const to = clean(given);
    const [node, folder] = await Promise.all([this.node(from), this.node(folderOf(to))]);
    await this.files.disk.move(node, { parent: folder.id, name: nameOf(to) }, "hand").catch((error) => {
      const isTaken = hasCode(error, "EEXIST");
      throw refusal(
        isTaken ? 409 : 500,
        isTaken
          ? say("File already exists: {path}", { path: to })
          : say("{path} was not moved: {cause}", { path: from, cause: error.message }),
      );
    });
    return this.announce("rename", { path: from }, to, node);
  }

  async copy(path: string, folder: string): Promise<Model> {
    const node = await this.node(path);
    if (node.isFolder) throw refusal(400, say("Folders cannot be copied"));
    const wanted = joined(clean(folder), node.name);
    const target = (await this.files.find(wanted)) ? await this.files.freePath(wanted, "-Copy", "") : wanted;
    return this.announce("new", null, target, await this.write(target, await this.files.read(node)));
  }

  async createCheckpoint(path: string): Promise<Contents.ICheckpointModel> {
    const node = await this.node(path);
    try {
      await this.files.disk.saveCheckpoint(node, await this.files.read(node));
    } catch (error) {
      // Jupyter makes one when it opens a file, and opens it without one only after this status.
      throw hasCode(error, "ENOSPC") ? refusal(403, (error as Error).message) : error;
    }
    return (await this.listCheckpoints(path))[0];
  }

  async listCheckpoints(path: string): Promise<Contents.ICheckpointModel[]> {
    const saved = await this.checkpointOf(path);
    return saved ? [{ id: CHECKPOINT, last_modified: new Date(saved.modified).toISOString() }] : [];
  }

  async restoreCheckpoint(path: string): Promise<void> {
    const saved = await this.checkpointOf(path);
    if (!saved) throw refusal(404, say("{path} has no checkpoint", { path }));
    await this.write(clean(path), await this.files.read(saved));
  }

  async deleteCheckpoint(path: string): Promise<void> {
    const saved = await this.checkpointOf(path);
    if (saved) await this.files.disk.remove(saved, (tree) => tree.remove(saved, false));
  }

  private checkpointOf(path: string): Promise<Node | undefined> {
    return this.files.store.look(async (tree) => {
      const node = await tree.find(path);
      return node && tree.checkpointOf(node);
    });
  }

  private async node(path: string): Promise<Node> {
    const node = await this.files.find(path);
    if (!node) throw refusal(404, say("No such file or directory: {path}", { path }));
    return node;
  }

  /** Saving one of the site's files as it came is no edit, so it goes on following the site. */
  private async stillShipped(path: string, content: Blob, model: Partial<Model>): Promise<Node | undefined> {
    const node = await this.files.find(path);
    const isNotebook = model.type === "notebook" && model.format === "json";
    if (!node || !isShipped(node) || (!isNotebook && node.size !== content.size)) return undefined;
    const isSame = this.files
      .read(node)
      .then(async (blob) =>
        isNotebook ? areAlike(JSON.parse(await blob.text()), model.content) : haveSameBytes(blob, content),
      );
    // The user's save must not depend on the site being in reach.
    return (await isSame.catch(() => false)) ? node : undefined;
  }

  /** Null makes a folder. */
  private async write(path: string, content: Blob | null): Promise<Node> {
    const { store, disk } = this.files;
    try {
      return await (content ? disk.save(path, content) : store.change((tree) => tree.makeFolders(path)));
    } catch (error) {
      if (hasCode(error, "ENOSPC")) store.announce({ news: [{ type: "refused", path }] });
      throw error instanceof DiskError
        ? new Error(say("{path} was not saved: {cause}", { path, cause: error.message }))
        : error;
    }
  }

  private announce(
    type: "new" | "save" | "rename",
    oldValue: Partial<Model> | null,
    path: string,
    node: Node,
  ): Model {
    const newValue = describe(path, node);
    this.fileChanged.emit({ type, oldValue, newValue });
    return newValue;
  }
}
