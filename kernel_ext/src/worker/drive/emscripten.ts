/** The part of Emscripten's runtime, inside Pyodide, that the drive stands on. */

export const [O_RDONLY, O_WRONLY, O_RDWR, O_ACCMODE] = [0, 1, 2, 3];

export interface FsNode {
  id: number;
  name: string;
  mode: number;
  parent: FsNode;
  mount: unknown;
  node_ops: object;
  stream_ops: object;
}

export interface Stream {
  node: FsNode;
  flags: number;
  position: number;
  isAppend: number;
  /** What duplicates of a descriptor have in common. */
  shared: object;
  /** The names that `getdents` hands out. */
  getdents?: string[];
  stream_ops: {
    llseek(stream: Stream, offset: number, whence: number): number;
    dup?(stream: Stream): void;
    close?(stream: Stream): void;
  };
}

export type Heap = Int8Array | Uint8Array;
type Transfer = (stream: Stream, buffer: Heap, offset: number, length: number, position?: number) => number;

export interface FileSystem {
  FSNode: new (parent: FsNode | null, name: string, mode: number, device: number) => FsNode;
  FSStream: new () => Stream;
  ErrnoError: new (errno: number) => Error & { errno: number };
  currentPath: string;
  cwd(): string;
  chdir(path: string): void;
  mkdirTree(path: string): void;
  mount(type: { mount(): FsNode }, options: object, path: string): FsNode;
  lookupPath(path: string, options: { parent?: boolean; follow?: boolean }): { node: FsNode };
  isDir(mode: number): boolean;
  isFile(mode: number): boolean;
  open(path: string, flags: number, mode?: number): Stream;
  getStream(descriptor: number): Stream | null;
  close(stream: Stream): void;
  rename(from: string, to: string): void;
  doTruncate(stream: Stream | null, node: FsNode, length: number): void;
  read: Transfer;
  write: Transfer;
  mmap(stream: Stream, length: number, position: number, protection: number, flags: number): Allocation;
}

export interface Allocation {
  ptr: number;
  allocated: boolean;
}

export interface Emscripten {
  FS: FileSystem;
  /** Growing the memory replaces it, so it is never kept across a wait. */
  HEAPU8: Uint8Array;
  ERRNO_CODES: Record<string, number>;
  API: { scheduleCallback(callback: () => void, milliseconds?: number): void };
  /** Whether Python was entered in the way that lets it suspend. */
  validSuspender: { value: boolean };
  mmapAlloc(size: number): number;
  _free(address: number): void;
}

export const errnoError = ({ FS, ERRNO_CODES }: Emscripten, code: string): Error =>
  new FS.ErrnoError(ERRNO_CODES[code]);

export const errnoOf = (error: unknown): number | undefined => (error as { errno?: number } | null)?.errno;

export const bytesIn = (buffer: Heap, offset: number, length: number): Uint8Array =>
  new Uint8Array(buffer.buffer, buffer.byteOffset + offset, length);
