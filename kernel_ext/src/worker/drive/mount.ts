/** The store as the folder `/drive` of Python's file system. Each call takes effect in the store before it returns. */

import { say } from "../../say";
import { type Disk, PIECE } from "../../store/disk";
import { DiskError } from "../../store/errors";
import { hold } from "../../store/holds";
import { nameOf } from "../../store/paths";
import { HUB_CACHE, type Id, LIMBO, type Node, ROOT } from "../../store/schema";
import type { Place, Tree } from "../../store/tree";
import { type Calls, CannotWait } from "./calls";
import {
  bytesIn,
  type Emscripten,
  errnoError,
  errnoOf,
  type FsNode,
  type Heap,
  O_ACCMODE,
  O_RDONLY,
  type Stream,
} from "./emscripten";
import type { Failures } from "./failures";
import { OpenFile } from "./open-file";
import { View } from "./view";

export const MOUNT = "/drive";
/** Where each of the store's roots is. */
const MOUNTS = new Map([
  [ROOT, MOUNT],
  [HUB_CACHE, "/home/pyodide/.cache/huggingface"],
]);

const [FILE, FOLDER, KIND, PERMISSIONS] = [0o100000, 0o40000, 0o170000, 0o7777];
const [O_CREAT, O_EXCL, O_TRUNC] = [0o100, 0o200, 0o1000];
const [SEEK_CUR, SEEK_END] = [1, 2];
/** Tells the drive's inodes from those of the folders in memory. */
const DEVICE = 2;

interface DriveNode extends FsNode {
  /** An open folder's, as they were when it was opened, so that one that goes meanwhile does not fail the listing. */
  entries?: Map<string, Node>;
}

export interface DriveStream extends Stream {
  file?: OpenFile;
}

interface Attributes {
  size?: number;
  mode?: number;
  mtime?: number | null;
}

const modeOf = ({ isFolder, permissions }: Node): number =>
  isFolder ? FOLDER | (permissions ?? 0o777) : FILE | (permissions ?? 0o666);

export class Mount {
  private readonly view: View;
  private readonly files = new Set<OpenFile>();
  /** While Emscripten's own `open` runs: the id of the file that it has made, if any. */
  private opening: { created?: Id } | null = null;
  /** The working folder is followed by its id, so it may be renamed. */
  private working: Id | null = null;

  constructor(
    private readonly module: Emscripten,
    private readonly calls: Calls,
    private readonly disk: Disk,
    private readonly failures: Failures,
  ) {
    const { FS } = module;
    this.view = new View(disk.store, calls);
    for (const [id, path] of MOUNTS) {
      FS.mkdirTree(path);
      FS.mount({ mount: () => this.equip(new FS.FSNode(null, "/", FOLDER | 0o777, 0), id) }, {}, path);
    }
    const stock = { ...FS };
    FS.open = (path, flags, mode) => this.open(() => stock.open(path, flags, mode), flags);
    FS.rename = (from, to) => this.rename(from, to, stock.rename);
    FS.cwd = () => this.cwd();
    FS.chdir = (path) => {
      const { node } = FS.lookupPath(path, { follow: true });
      stock.chdir(path);
      this.working = this.owns(node) ? node.id : null;
    };
  }

  /** An announcement may still be on its way when a cell begins. */
  refresh(): void {
    this.view.forget();
  }

  async settle(): Promise<void> {
    await Promise.all([...this.files].map((file) => file.settle()));
  }

  private readonly nodeOperations = this.withErrnos({
    getattr: (node: FsNode) => this.stat(node),
    setattr: (node: FsNode, attributes: Attributes) =>
      this.opening || this.setAttributes(node.id, attributes),
    lookup: (parent: DriveNode, name: string) => {
      const node = parent.entries?.get(name) ?? this.view.at({ parent: parent.id, name });
      if (!node) throw new DiskError("ENOENT");
      return this.nodeFor(parent, node);
    },
    mknod: (parent: FsNode, name: string, mode: number) => this.create(parent, name, mode & KIND),
    unlink: (parent: FsNode, name: string) => this.remove({ parent: parent.id, name }, false),
    rmdir: (parent: FsNode, name: string) => this.remove({ parent: parent.id, name }, true),
    readdir: ({ id }: FsNode) => [".", "..", ...this.view.children(id).map(({ name }) => name)],
  });

  private readonly streamOperations = this.withErrnos({
    llseek: (stream: Stream, offset: number, whence: number) => this.seek(stream, offset, whence),
    read: (stream: DriveStream, buffer: Heap, offset: number, length: number, position: number) =>
      this.read(stream, bytesIn(buffer, offset, length), position),
    write: (stream: DriveStream, buffer: Heap, offset: number, length: number, position: number) =>
      this.write(stream, bytesIn(buffer, offset, length), position),
    fsync: ({ node, file }: DriveStream) => {
      this.storing(node.id, () =>
        Promise.all([this.disk.store.change(async () => {}, "strict"), file?.accept()]),
      );
      return 0;
    },
    dup: ({ file }: DriveStream) => file && file.users++,
    close: ({ file }: DriveStream) => file && --file.users === 0 && this.close(file),
  });

  private withErrnos<T extends Record<string, (...args: never[]) => unknown>>(operations: T): T {
    const guarded = Object.entries(operations).map(([name, operation]) => [
      name,
      (...args: never[]) => this.guarded(() => operation(...args)),
    ]);
    return Object.fromEntries(guarded);
  }

  /** Any other exception would be fatal to Python. */
  private guarded<T>(operation: () => T): T {
    try {
      return operation();
    } catch (error) {
      if (errnoOf(error) !== undefined) throw error;
      if (error instanceof DiskError) throw errnoError(this.module, error.code);
      this.failures.explain(
        error instanceof CannotWait
          ? say(
              "Files under {folder} cannot be reached from a function that JavaScript has called. Use an asyncio task.",
              { folder: MOUNT },
            )
          : (error as Error).message,
      );
      throw errnoError(this.module, "EIO");
    }
  }

  private owns(node: FsNode): boolean {
    return node.node_ops === this.nodeOperations;
  }

  private equip(node: FsNode, id: Id): FsNode {
    return Object.assign(node, { id, node_ops: this.nodeOperations, stream_ops: this.streamOperations });
  }

  /** Made anew at each lookup and never entered in Emscripten's table of names, which would go stale. */
  private nodeFor(parent: FsNode, node: Node): FsNode {
    return this.equip(new this.module.FS.FSNode(parent, node.name, modeOf(node), 0), node.id);
  }

  /** Waits for a change to the file `about`, and notes it if the browser refuses. */
  private storing<T>(about: Id | Place, work: () => Promise<T>): T {
    const doubt = (error: unknown): never => {
      // The store may have refused for a change that has not been announced yet.
      this.view.forget();
      throw error;
    };
    return this.calls.ask(() => this.calls.wait(() => this.failures.watching(about, work()).catch(doubt)));
  }

  private changing<T>(about: Id | Place, work: (tree: Tree) => Promise<T>): T {
    return this.storing(about, () => this.disk.store.change(work));
  }

  private stat({ id }: FsNode): object {
    const node = this.view.node(id);
    const [time, size] = [new Date(node.modified), node.isFolder ? 4096 : node.size];
    return {
      ...{
        dev: DEVICE,
        ino: id,
        mode: modeOf(node),
        nlink: node.parent === LIMBO ? 0 : 1,
        uid: 0,
        gid: 0,
        rdev: 0,
      },
      ...{ size, blocks: Math.ceil(size / 512), atime: time, mtime: time, ctime: time },
    };
  }

  private setAttributes(id: Id, { size, mode, mtime }: Attributes): void {
    if (size !== undefined) this.storing(id, () => this.disk.resize(id, size));
    if (mode === undefined && typeof mtime !== "number") return;
    const changes = mode === undefined ? { modified: mtime as number } : { permissions: mode & PERMISSIONS };
    this.changing(id, async (tree) => tree.put({ ...(await tree.node(id)), ...changes }));
  }

  private create(parent: FsNode, name: string, kind: number): FsNode {
    if (kind !== FILE && kind !== FOLDER) throw errnoError(this.module, "EPERM");
    const place = { parent: parent.id, name };
    const node = this.changing(place, (tree) => tree.create(place, kind === FOLDER));
    if (this.opening) this.opening.created = node.id;
    return this.nodeFor(parent, node);
  }

  private remove(place: Place, isFolder: boolean): void {
    this.storing(place, () => this.disk.remove(place, (tree) => tree.remove(place, isFolder)));
  }

  /** Emscripten's own refuses to rename the working folder, and would enter the node in its table. */
  private rename(from: string, to: string, elsewhere: (from: string, to: string) => void): void {
    const folders = [from, to].map((path) => {
      const { node } = this.module.FS.lookupPath(path, { parent: true });
      if (!this.module.FS.isDir(node.mode)) throw errnoError(this.module, "ENOTDIR");
      return node;
    });
    if (!this.owns(folders[0]) || folders[0].mount !== folders[1].mount) {
      elsewhere(from, to);
      return;
    }
    const [source, target] = [from, to].map((path, i) => ({
      parent: folders[i].id,
      name: nameOf(path.replace(/\/+$/, "")),
    }));
    if ([source, target].some(({ name }) => /^\.\.?$/.test(name))) throw errnoError(this.module, "EBUSY");
    this.guarded(() => {
      const wantsFolder = from.endsWith("/") || to.endsWith("/");
      if (wantsFolder && this.view.at(source)?.isFolder === false) throw new DiskError("ENOTDIR");
      this.storing(target, () => this.disk.move(source, target, "code"));
    });
  }

  /** A working folder that has been removed keeps its last path, and so works again if that is made anew. */
  private cwd(): string {
    const { FS } = this.module;
    const pathOf = (id: Id): string | undefined => {
      if (MOUNTS.has(id)) return MOUNTS.get(id);
      const node = this.view.find(id);
      const above = node && node.parent !== LIMBO ? pathOf(node.parent) : undefined;
      return above && `${above}/${node?.name}`;
    };
    try {
      if (this.working !== null) FS.currentPath = pathOf(this.working) ?? FS.currentPath;
    } catch (error) {
      if (errnoOf(error) !== undefined) throw error;
    }
    return FS.currentPath;
  }

  /** Another kernel may make, replace or remove the file between any two steps here, and then it starts again. */
  private open(stock: () => Stream, flags: number): Stream {
    const { FS, ERRNO_CODES } = this.module;
    for (;;) {
      const opening: { created?: Id } = {};
      let stream: DriveStream;
      try {
        this.opening = opening;
        stream = stock();
      } catch (error) {
        if (errnoOf(error) !== ERRNO_CODES.EEXIST || (flags & (O_CREAT | O_EXCL)) !== O_CREAT) throw error;
        this.calls.once(() => this.view.forget());
        continue;
      } finally {
        this.opening = null;
      }
      if (!this.owns(stream.node)) return stream;
      let isAttached = false;
      try {
        isAttached = this.guarded(() => this.attach(stream, flags, opening.created === stream.node.id));
      } finally {
        if (!isAttached) FS.close(stream);
      }
      if (isAttached) return stream;
    }
  }

  private attach(stream: DriveStream, flags: number, isNew: boolean): boolean {
    const { node } = stream;
    if (this.module.FS.isDir(node.mode)) {
      const entries = new Map(this.view.children(node.id).map((child) => [child.name, child]));
      stream.node = Object.assign(Object.create(node), { entries });
      stream.getdents = [".", "..", ...entries.keys()];
      return true;
    }
    const file = isNew
      ? new OpenFile(this.disk, node.id, hold(node.id))
      : this.storing(node.id, () => this.openExisting(node.id, flags));
    if (file) this.files.add(file);
    stream.file = file;
    return file !== undefined;
  }

  /** Once it is held and still has its name, nobody will erase it. */
  private async openExisting(id: Id, flags: number): Promise<OpenFile | undefined> {
    const held = hold(id);
    const file = new OpenFile(this.disk, id, held);
    try {
      await held.granted;
      const known = (flags & O_ACCMODE) === O_RDONLY ? this.view.remembered(id) : undefined;
      const [node] = await Promise.all([this.view.reload(id), known && file.readEarly(known)]);
      if (node && node.parent !== LIMBO) {
        if (flags & O_TRUNC) await file.empty();
        return file;
      }
    } catch (error) {
      await file.close();
      throw error;
    }
    this.view.forget();
    await file.close();
    return undefined;
  }

  private async close(file: OpenFile): Promise<void> {
    const mayBeUnnamed = (this.view.remembered(file.id)?.parent ?? LIMBO) === LIMBO;
    await file.close();
    this.files.delete(file);
    if (mayBeUnnamed) this.disk.store.sweepSoon();
  }

  private seek(stream: Stream, offset: number, whence: number): number {
    // Emscripten seeks to the end before each append, and that must not fail a write that need not wait.
    const skips = whence === SEEK_END && stream.isAppend && this.calls.once(() => this.isEndUnknown(stream));
    if (skips) return stream.position;
    const base =
      whence === SEEK_END ? this.view.node(stream.node.id).size : whence === SEEK_CUR ? stream.position : 0;
    if (base + offset < 0) throw errnoError(this.module, "EINVAL");
    return base + offset;
  }

  private isEndUnknown({ node }: Stream): boolean {
    return !this.view.remembered(node.id) && !this.calls.canWait;
  }

  private rewindIfRepeated(stream: Stream): void {
    const { position } = stream;
    this.calls.undo(() => Object.assign(stream, { position }));
  }

  private read(stream: DriveStream, target: Uint8Array, position: number): number {
    const file = stream.file as OpenFile;
    this.rewindIfRepeated(stream);
    let done = 0;
    while (done < target.length) {
      const [start, rest] = [position + done, target.subarray(done)];
      const fetch = (): Uint8Array | Promise<Uint8Array> => {
        const node = this.view.remembered(file.id);
        if (node && start >= node.size) return new Uint8Array();
        return file.readAlready(start, node?.version) ?? this.calls.wait(() => file.read(start, rest.length));
      };
      const count = this.calls.ask(fetch, (bytes) => {
        rest.set(bytes.subarray(0, rest.length));
        return Math.min(bytes.length, rest.length);
      });
      if (count === 0) break;
      done += count;
    }
    return done;
  }

  private write(stream: DriveStream, source: Uint8Array, position: number): number {
    const file = stream.file as OpenFile;
    this.rewindIfRepeated(stream);
    for (let done = 0; done < source.length; done += PIECE) {
      const end = this.calls.ask(() => {
        const at = stream.isAppend ? undefined : position + done;
        const written = this.failures.watching(file.id, file.write(at, source.slice(done, done + PIECE)));
        if (this.calls.canWait) return written;
        // A file that the garbage collector closes, say. If this fails, the cell is told at its end.
        written.catch(() => {});
        return position + source.length;
      });
      // Emscripten then adds what was written.
      if (stream.isAppend) stream.position = end - source.length;
    }
    return source.length;
  }
}
