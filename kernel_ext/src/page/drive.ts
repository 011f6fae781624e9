/** Jupyter's contents API over the store. Files are bytes there, and take a format only on the way out. */

import { PathExt } from "@jupyterlab/coreutils";
import { type Contents, ServerConnection } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";
import type { FileEntry } from "../protocol";
import { forInterface } from "./notebook-format";
import type { Store } from "./store";

type Model = Contents.IModel;

const ROOT: FileEntry = { path: "", source: null, size: 0, modified: 0 };
const EMPTY_NOTEBOOK = { cells: [], metadata: {}, nbformat: 4, nbformat_minor: 5 };
const CHECKPOINT = "checkpoint";
/** To overwrite, Jupyter moves the new file to the old one's path plus this, deletes the old, and renames. */
const ASIDE = /\.[0-9a-f-]{36}$/;

const refusal = (status: number, message: string): Error =>
  new ServerConnection.ResponseError(new Response(null, { status }), message);
const clean = (path: string): string => path.replace(/^\/+|\/+$/g, "");

function describe({ path, source, size, modified }: FileEntry): Model {
  const time = new Date(modified).toISOString();
  const type = source === null ? "directory" : path.endsWith(".ipynb") ? "notebook" : "file";
  const name = PathExt.basename(path);
  return {
    name,
    path,
    type,
    size,
    created: time,
    last_modified: time,
    writable: true,
    mimetype: "",
    content: null,
    format: null,
  };
}

function toBlob({ format, content }: Partial<Model>): Blob {
  if (format === "base64")
    return new Blob([Uint8Array.from(atob(content ?? ""), (byte) => byte.charCodeAt(0))]);
  return new Blob([format === "json" ? `${JSON.stringify(content, null, 1)}\n` : (content ?? "")]);
}

function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** With no format asked for, a file is text if it is valid UTF-8, as on a Jupyter server. */
async function fromBlob(
  blob: Blob,
  format: Contents.FileFormat | undefined,
  path: string,
): Promise<Partial<Model>> {
  const bytes = await blob.arrayBuffer();
  try {
    if (format !== "base64") {
      const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: format !== "json" }).decode(bytes);
      if (format !== "json") return { format: "text", content: text, mimetype: "text/plain" };
      const content = path.endsWith(".ipynb") ? forInterface(JSON.parse(text)) : JSON.parse(text);
      return { format, content, mimetype: "application/json" };
    }
  } catch (error) {
    if (format) throw refusal(400, `${path} cannot be read as ${format}: ${(error as Error).message}`);
  }
  return { format: "base64", content: await toBase64(blob), mimetype: "application/octet-stream" };
}

export class Drive implements Contents.IDrive {
  readonly name = "BrowserStorage";
  readonly serverSettings = ServerConnection.makeSettings();
  readonly fileChanged: Signal<Contents.IDrive, Contents.IChangedArgs> = new Signal(this);
  isDisposed = false;
  /** An upload is stored once all of its chunks are here, so half a file never replaces a whole one. */
  private readonly uploads = new Map<string, Blob[]>();

  constructor(readonly store: Store) {}

  dispose(): void {
    this.isDisposed = true;
    Signal.clearData(this);
  }

  async get(path: string, options?: Contents.IFetchOptions): Promise<Model> {
    const entry = await this.entry(path);
    const model = describe(entry);
    if (options?.content === false) return model;
    if (entry.source === null) {
      const inside = (await this.store.list()).filter((other) => PathExt.dirname(other.path) === entry.path);
      return { ...model, format: "json", content: inside.map(describe) };
    }
    const format =
      options?.format ?? (model.type === "notebook" && options?.type !== "file" ? "json" : undefined);
    return { ...model, ...(await fromBlob(await this.store.read(entry), format, entry.path)) };
  }

  async getDownloadUrl(path: string): Promise<string> {
    const { source } = await this.entry(path);
    if (typeof source === "string") return source;
    // Browsers sniff every image format but this one.
    return URL.createObjectURL(
      new Blob([source ?? ""], { type: path.endsWith(".svg") ? "image/svg+xml" : "" }),
    );
  }

  async newUntitled({
    path = "",
    type = "notebook",
    ext = ".txt",
  }: Contents.ICreateOptions = {}): Promise<Model> {
    const name =
      { directory: "Untitled Folder", notebook: "Untitled.ipynb" }[type] ??
      `untitled${PathExt.normalizeExtension(ext)}`;
    const free = await this.store.freePath(PathExt.join(clean(path), name), "", "");
    const content = type === "notebook" ? toBlob({ format: "json", content: EMPTY_NOTEBOOK }) : new Blob();
    await this.store.write(free, type === "directory" ? null : content);
    return this.announce("new", null, free);
  }

  async save(given: string, model: Partial<Model> = {}): Promise<Model> {
    const path = clean(given);
    const parts = model.chunk === undefined || model.chunk === 1 ? [] : (this.uploads.get(path) ?? []);
    parts.push(toBlob(model));
    this.uploads.set(path, parts);
    if (model.chunk !== undefined && model.chunk !== -1)
      return describe({ path, source: "", size: 0, modified: Date.now() });
    this.uploads.delete(path);
    await this.store.write(path, model.type === "directory" ? null : new Blob(parts));
    return this.announce("save", null, path);
  }

  async delete(path: string): Promise<void> {
    await this.store.remove(clean(path));
    this.fileChanged.emit({ type: "delete", oldValue: { path }, newValue: null });
  }

  async rename(from: string, to: string): Promise<Model> {
    const taken = await this.store.find(clean(to));
    // A shipped file outlives its deletion, and must not stand in the way of what replaces it.
    const replacesShipped = typeof taken?.source === "string" && from.replace(ASIDE, "") === to;
    if (taken && !replacesShipped) throw refusal(409, `File already exists: ${to}`);
    await this.store.move(clean(from), clean(to));
    return this.announce("rename", { path: from }, to);
  }

  async copy(path: string, folder: string): Promise<Model> {
    const entry = await this.entry(path);
    if (entry.source === null) throw refusal(400, "Folders cannot be copied");
    const wanted = PathExt.join(clean(folder), PathExt.basename(path));
    const target = (await this.store.find(wanted)) ? await this.store.freePath(wanted, "-Copy", "") : wanted;
    await this.store.write(target, await this.store.read(entry));
    return this.announce("new", null, target);
  }

  async createCheckpoint(path: string): Promise<Contents.ICheckpointModel> {
    await this.store.setCheckpoint(clean(path), await this.store.read(await this.entry(path)));
    return (await this.listCheckpoints(path))[0];
  }

  async listCheckpoints(path: string): Promise<Contents.ICheckpointModel[]> {
    const saved = await this.store.checkpointOf(clean(path));
    return saved ? [{ id: CHECKPOINT, last_modified: new Date(saved.modified).toISOString() }] : [];
  }

  async restoreCheckpoint(path: string): Promise<void> {
    const saved = await this.store.checkpointOf(clean(path));
    if (!saved) throw refusal(404, `${path} has no checkpoint`);
    await this.store.write(saved.path, saved.content);
  }

  deleteCheckpoint(path: string): Promise<void> {
    return this.store.setCheckpoint(clean(path), null);
  }

  private async entry(path: string): Promise<FileEntry> {
    const entry = clean(path) === "" ? ROOT : await this.store.find(clean(path));
    if (!entry) throw refusal(404, `No such file or directory: ${path}`);
    return entry;
  }

  private async announce(
    type: "new" | "save" | "rename",
    oldValue: Partial<Model> | null,
    path: string,
  ): Promise<Model> {
    const newValue = describe(await this.entry(path));
    this.fileChanged.emit({ type, oldValue, newValue });
    return newValue;
  }
}
