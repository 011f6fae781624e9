/**
 * The user's files: what they have saved in IndexedDB, laid over what the site ships.
 *
 * This is a released format. Version 1 has the stores `files` and `checkpoints`, both of `Stored`
 * records keyed by path. A change needs a new version, with an upgrade that keeps every record.
 */

import { type IDBPDatabase, openDB } from "idb";
import type { FileEntry, Files } from "../protocol";

export interface Stored {
  path: string;
  /** Null for a folder. As a Blob, a large file is listed without being read. */
  content: Blob | null;
  modified: number;
  /** The hash of the shipped file that this copy began from, or that the user has since declined. */
  basedOn?: string;
}

export interface Shipped {
  /** An empty folder has none. */
  hash?: string;
  size: number;
  modified: number;
}

interface Schema {
  files: { key: string; value: Stored };
  checkpoints: { key: string; value: Stored };
}

const isUnder = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`);
const ancestorsOf = (path: string): string[] =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

export class Store implements Files {
  /** Told of each change, and of each write that the browser refused. */
  onChange: (path: string) => void = () => {};
  onRefusal: (message: string) => void = () => {};
  /** Changes apply in the order in which they were asked for. */
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly database: IDBPDatabase<Schema>,
    readonly shipped: ReadonlyMap<string, Shipped>,
    private readonly siteUrl: string,
  ) {}

  static async open(name: string, siteUrl: string): Promise<Store> {
    const [database, listing] = await Promise.all([
      openDB<Schema>(`borch-notebook ${name}`, 1, {
        upgrade(created) {
          for (const store of ["files", "checkpoints"] as const)
            created.createObjectStore(store, { keyPath: "path" });
        },
      }),
      fetch(`${siteUrl}borch/files.json`).then((response) => response.json()),
    ]);
    return new Store(database, new Map(Object.entries(listing)), siteUrl);
  }

  stored(): Promise<Stored[]> {
    return this.queue.then(() => this.database.getAll("files"));
  }

  async list(): Promise<FileEntry[]> {
    const entries = new Map<string, FileEntry>();
    for (const path of this.shipped.keys()) entries.set(path, this.shippedEntry(path) as FileEntry);
    for (const record of await this.stored()) entries.set(record.path, entryOf(record));
    for (const { path, modified } of [...entries.values()]) {
      for (const folder of ancestorsOf(path)) {
        if (!entries.has(folder)) entries.set(folder, { path: folder, source: null, size: 0, modified });
      }
    }
    return [...entries.values()];
  }

  async find(path: string): Promise<FileEntry | undefined> {
    const record = await this.queue.then(() => this.database.get("files", path));
    return record
      ? entryOf(record)
      : (this.shippedEntry(path) ?? (await this.list()).find((entry) => entry.path === path));
  }

  async read({ path, source }: FileEntry): Promise<Blob> {
    if (typeof source !== "string") return source ?? new Blob();
    const response = await fetch(source);
    if (!response.ok) throw new Error(`${path} could not be loaded: HTTP ${response.status}`);
    return response.blob();
  }

  write(path: string, content: Blob | null): Promise<void> {
    return this.change(path, async () => {
      const old = await this.database.get("files", path);
      const basedOn = old ? old.basedOn : this.shipped.get(path)?.hash;
      await this.database.put("files", { path, content, modified: Date.now(), basedOn });
    });
  }

  /** A shipped file cannot go: removing the user's copy shows the original again. */
  remove(path: string): Promise<void> {
    return this.change(path, async () => {
      const { store, done } = this.database.transaction("files", "readwrite");
      await Promise.all([
        store.delete(path),
        store.delete(IDBKeyRange.bound(`${path}/`, `${path}0`, false, true)),
        done,
      ]);
      await this.database.delete("checkpoints", path);
    });
  }

  move(from: string, to: string): Promise<void> {
    return this.change(to, async () => {
      const moving = new Map<string, Stored>();
      for (const path of [...this.shipped.keys()].filter((path) => isUnder(path, from))) {
        const entry = this.shippedEntry(path) as FileEntry;
        const content = entry.source === null ? null : await this.read(entry);
        moving.set(path, { path, content, modified: Date.now() });
      }
      for (const record of await this.database.getAll("files"))
        if (isUnder(record.path, from)) moving.set(record.path, record);
      if (moving.size === 0) throw new Error(`${from} is not stored`);
      // One transaction, so that a failure leaves the files under their old names.
      const { store, done } = this.database.transaction("files", "readwrite");
      const steps = [...moving.values()].flatMap((record) => {
        const path = to + record.path.slice(from.length);
        return [
          store.delete(record.path),
          store.put({ ...record, path, basedOn: this.shipped.get(path)?.hash }),
        ];
      });
      await Promise.all([...steps, done]);
    });
  }

  /** Notes that the user has seen the shipped version of `path`, and keeps their own. */
  declineUpdate(path: string): Promise<void> {
    return this.change(path, async () => {
      const record = await this.database.get("files", path);
      if (record) await this.database.put("files", { ...record, basedOn: this.shipped.get(path)?.hash });
    });
  }

  checkpointOf(path: string): Promise<Stored | undefined> {
    return this.database.get("checkpoints", path);
  }

  async setCheckpoint(path: string, content: Blob | null): Promise<void> {
    if (content) await this.database.put("checkpoints", { path, content, modified: Date.now() });
    else await this.database.delete("checkpoints", path);
  }

  /** `path` with `label` before its extension, and a number too if that is taken. */
  async freePath(path: string, label: string, separator = " "): Promise<string> {
    const taken = new Set((await this.list()).map((entry) => entry.path));
    const [, stem, extension = ""] = /^(.*?)(\.[^./]*)?$/.exec(path) as RegExpExecArray;
    for (let count = 0; ; count++) {
      const candidate = `${stem}${label}${count ? separator + count : ""}${extension}`;
      if (!taken.has(candidate)) return candidate;
    }
  }

  private shippedEntry(path: string): FileEntry | undefined {
    const file = this.shipped.get(path);
    const source = `${this.siteUrl}files/${path.split("/").map(encodeURIComponent).join("/")}`;
    return file && { path, source: file.hash ? source : null, size: file.size, modified: file.modified };
  }

  private async change(path: string, apply: () => Promise<void>): Promise<void> {
    const applied = this.queue.then(apply);
    this.queue = applied.catch(() => {});
    try {
      await applied;
    } catch (error) {
      if ((error as Error).name !== "QuotaExceededError") throw error;
      const message =
        "this site's storage quota is full. Download and delete files that you do not need, then save again.";
      this.onRefusal(`${path} was not saved: ${message}`);
      throw new Error(message);
    }
    this.onChange(path);
  }
}

function entryOf({ path, content, modified }: Stored): FileEntry {
  return { path, source: content, size: content?.size ?? 0, modified };
}
