/**
 * `/drive` is an in-memory folder that mirrors the user's files.
 *
 * File calls cannot wait for the page, so the listing is refreshed before each cell, a file's bytes are
 * fetched when it is first opened, and changes are sent when a file is closed. Nothing here needs a
 * service worker or shared memory, and bytes never cross as text.
 */

import type { FileEntry, Files } from "../protocol";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

type Operations = Record<string, (...args: never[]) => unknown>;

/** A node of Emscripten's MEMFS, with our own three fields. */
interface Node {
  name: string;
  parent: Node;
  mode: number;
  mtime: number;
  usedBytes: number;
  contents: Int8Array | Record<string, Node> | null;
  node_ops: Operations;
  stream_ops: Operations;
  /** The stored file that it stands for. */
  entry?: FileEntry;
  /** Its bytes are not in memory. */
  hollow?: boolean;
  opened?: number;
}

interface FileSystem {
  mkdir(path: string): Node;
  filesystems: { MEMFS: unknown };
  mount(type: unknown, options: object, path: string): Node;
  getPath(node: Node): string;
  isDir(mode: number): boolean;
  mknod(path: string, mode: number, device: number): Node;
  unlink(path: string): void;
  rmdir(path: string): void;
  analyzePath(path: string): { exists: boolean };
  cwd(): string;
  ErrnoError: new (errno: number) => Error;
}

export const MOUNT = "/drive";
const [FILE_MODE, FOLDER_MODE, EIO, EPERM] = [0o100666, 0o40777, 29, 63];

function fetchNow(source: Blob | string): ArrayBuffer {
  if (source instanceof Blob) return new FileReaderSync().readAsArrayBuffer(source);
  const request = new XMLHttpRequest();
  request.open("GET", source, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`HTTP ${request.status}`);
  return request.response;
}

/** `operations` with `wrappers` around some of them. Each wrapper is given the original, bound to the call. */
function around(
  operations: Operations,
  wrappers: Record<string, (run: () => unknown, ...args: never[]) => unknown>,
): Operations {
  const wrapped = Object.entries(wrappers).map(([name, wrapper]) => [
    name,
    (...args: never[]) => wrapper(() => operations[name]?.(...args), ...args),
  ]);
  return { ...operations, ...Object.fromEntries(wrapped) };
}

export class Mirror {
  private readonly fs: FileSystem;
  private readonly root: Node;
  /** Written since they were last sent. */
  private readonly dirty = new Set<Node>();
  /** The browser refused these. They stay in memory, so that they can still be read or saved again. */
  private readonly unsaved = new Set<Node>();
  /** Paths that Python removed or renamed. The store still lists those that the site ships. */
  private readonly vacated = new Set<string>();
  private sending: Promise<string | null>[] = [];
  private refreshing = false;

  constructor(
    fs: unknown,
    private readonly files: Files,
  ) {
    this.fs = fs as FileSystem;
    this.fs.mkdir(MOUNT);
    // As a mount of its own, a move from `/tmp` becomes a copy, which is seen here.
    this.root = this.watch(this.fs.mount(this.fs.filesystems.MEMFS, {}, MOUNT));
  }

  /** Brings in what the user has changed in the page. */
  async refresh(): Promise<void> {
    const entries = (await this.files.list()).filter(
      ({ path, source }) =>
        source instanceof Blob || !this.vacated.has(path) || this.fs.analyzePath(`${MOUNT}/${path}`).exists,
    );
    this.refreshing = true;
    try {
      this.prune(this.root, new Map(entries.map((entry) => [entry.path, entry])));
      for (const entry of entries) this.place(entry);
    } finally {
      this.refreshing = false;
    }
  }

  /** Sends files that are still open, waits until all is stored, and returns what went wrong. */
  async settle(): Promise<string[]> {
    for (const node of this.dirty) this.store(node);
    const failures = await Promise.all(this.sending.splice(0));
    return failures.filter((failure) => failure !== null);
  }

  private pathOf(node: Node, name?: string): string {
    return `${this.fs.getPath(node)}${name ? `/${name}` : ""}`.slice(MOUNT.length + 1);
  }

  private children(folder: Node): Record<string, Node> {
    return folder.contents as Record<string, Node>;
  }

  private prune(folder: Node, entries: Map<string, FileEntry>): void {
    for (const node of Object.values(this.children(folder))) {
      const [path, isFolder] = [this.fs.getPath(node), this.fs.isDir(node.mode)];
      if (isFolder) this.prune(node, entries);
      const entry = entries.get(this.pathOf(node));
      if ((entry && isFolder === (entry.source === null)) || node.opened || this.unsaved.has(node)) continue;
      if (!isFolder) this.fs.unlink(path);
      else if (Object.keys(this.children(node)).length === 0 && path !== this.fs.cwd()) this.fs.rmdir(path);
    }
  }

  private place(entry: FileEntry): void {
    const names = entry.path.split("/");
    let node = this.root;
    for (const [depth, name] of names.entries()) {
      const mode = depth < names.length - 1 || entry.source === null ? FOLDER_MODE : FILE_MODE;
      node = this.children(node)[name] ?? this.fs.mknod(`${this.fs.getPath(node)}/${name}`, mode, 0);
    }
    if (entry.source === null || node.opened || this.unsaved.has(node) || this.fs.isDir(node.mode)) return;
    Object.assign(node, {
      entry,
      hollow: true,
      contents: new Int8Array(),
      usedBytes: entry.size,
      mtime: entry.modified,
    });
  }

  private fill(node: Node): void {
    if (!node.hollow || !node.entry?.source) return;
    try {
      node.contents = new Int8Array(fetchNow(node.entry.source));
    } catch (error) {
      console.error(node.entry.path, error);
      throw new this.fs.ErrnoError(EIO);
    }
    node.usedBytes = node.contents.length;
    node.hollow = false;
  }

  private send(what: string, change: () => Promise<void>, node?: Node): void {
    if (this.refreshing) return;
    const failed = (error: Error): string => {
      if (node) this.unsaved.add(node);
      return `${what} could not be stored in this browser: ${error.message}`;
    };
    this.sending.push(change().then(() => null, failed));
  }

  private store(node: Node): void {
    this.dirty.delete(node);
    this.unsaved.delete(node);
    // A file that was removed or replaced while it was open no longer owns its name.
    if (this.children(node.parent)[node.name] !== node) return;
    node.entry = undefined;
    const bytes =
      (node.contents as Int8Array<ArrayBuffer> | null)?.subarray(0, node.usedBytes) ?? new Int8Array();
    const path = this.pathOf(node);
    this.send(path, () => this.files.write(path, new Blob([bytes])), node);
  }

  private pathsUnder(node: Node): string[] {
    const inside = this.fs.isDir(node.mode) ? Object.values(this.children(node)) : [];
    return [this.pathOf(node), ...inside.flatMap((child) => this.pathsUnder(child))];
  }

  private remove(run: () => unknown, folder: Node, name: string): void {
    const [node, path] = [this.children(folder)[name], this.pathOf(folder, name)];
    run();
    this.dirty.delete(node);
    this.unsaved.delete(node);
    if (!this.refreshing) this.vacated.add(path);
    this.send(`The removal of ${path}`, () => this.files.remove(path));
  }

  private watch(node: Node): Node {
    return this.fs.isDir(node.mode) ? this.watchFolder(node) : this.watchFile(node);
  }

  private watchFolder(folder: Node): Node {
    folder.node_ops = around(folder.node_ops, {
      mknod: (run) => {
        const node = this.watch(run() as Node);
        const path = this.pathOf(node);
        if (this.fs.isDir(node.mode)) this.send(path, () => this.files.write(path, null));
        else if (!this.refreshing) this.dirty.add(node);
        return node;
      },
      // The store cannot hold a link, which would be gone by the next cell.
      symlink: () => {
        throw new this.fs.ErrnoError(EPERM);
      },
      unlink: (run, parent: Node, name: string) => this.remove(run, parent, name),
      rmdir: (run, parent: Node, name: string) => this.remove(run, parent, name),
      rename: (run, node: Node, target: Node, name: string) => this.rename(run, node, target, name),
    });
    return folder;
  }

  private rename(run: () => unknown, node: Node, target: Node, name: string): void {
    if (this.dirty.has(node)) this.store(node);
    const [from, to, leaving] = [this.pathOf(node), this.pathOf(target, name), this.pathsUnder(node)];
    run();
    for (const path of leaving) this.vacated.add(path);
    this.send(to, () => this.files.move(from, to), node);
  }

  private watchFile(node: Node): Node {
    node.node_ops = around(node.node_ops, {
      setattr: (run, _: Node, { size }: { size?: number }) => {
        if (size === undefined) return run();
        if (size === 0) Object.assign(node, { hollow: false, usedBytes: 0 });
        this.fill(node);
        this.dirty.add(node);
        return run();
      },
    });
    node.stream_ops = around(node.stream_ops, {
      open: () => {
        this.fill(node);
        node.opened = (node.opened ?? 0) + 1;
      },
      dup: () => {
        node.opened = (node.opened ?? 0) + 1;
      },
      write: (run) => {
        this.dirty.add(node);
        return run();
      },
      close: () => {
        node.opened = (node.opened ?? 1) - 1;
        if (this.dirty.has(node)) this.store(node);
        else if (node.entry && node.opened === 0) {
          // Reading 2,000 photos must not leave them all in memory.
          Object.assign(node, { hollow: true, contents: new Int8Array() });
        }
      },
    });
    return node;
  }
}
