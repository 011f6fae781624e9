/** What the browser stores: format 2. It is released, so a change needs a new version and an upgrade. */

import type { IDBPDatabase, IDBPTransaction } from "idb";

export const FORMAT = 2;
export const DATABASE_PREFIX = "borch-notebook ";

export type Id = number;
export type Bytes = Uint8Array<ArrayBuffer>;

export const ROOT: Id = 0;
/** The parent of nodes that have no name: what was removed while it is open, and what is not whole yet. */
export const LIMBO: Id = -1;
/** The parent of Jupyter's checkpoints. Each is named after its file's id, and so follows a rename. */
export const CHECKPOINTS: Id = -2;
export const ABOVE_ROOT: Id = -3;
/** A second root, for Hugging Face's cache. Those files can be fetched again, so no backup or file browser has them. */
export const HUB_CACHE: Id = -4;

export type Format1Store = "files" | "checkpoints";

/** Bytes that stay where they are until the file is first changed. */
export type Source = { shipped: string } | { store: Format1Store; key: string };

export interface Content {
  size: number;
  /** Names the file's extents. */
  body: Id;
  source?: Source;
  /** Another one after each write. */
  version: number;
  modified: number;
}

/** A file or a folder. */
export interface Node extends Content {
  id: Id;
  parent: Id;
  name: string;
  isFolder: boolean;
  permissions?: number;
  /** Which client put it in limbo, and when. */
  unnamed?: { by: number; at: number };
}

/** A run of a file's bytes. Where a file has none, it reads as zeros. No Blob: Safari's private windows refuse them. */
export interface Extent {
  end: number;
  bytes: Bytes;
}

export interface Format1Record {
  path: string;
  /** Null for a folder. */
  content: Blob | null;
  modified: number;
  basedOn?: string;
}

export interface State {
  /** Counts the changes, so that a client can tell whether what it remembers still holds. */
  revision: number;
  /** For each path of the site's, the hash of the version that the user was given or has declined. */
  delivered: Map<string, string>;
  /** The other stores of this origin whose files the user has taken or declined. */
  answered: string[];
}

export type Schema = {
  nodes: { key: Id; value: Node; indexes: { place: [Id, string]; shipped: string } };
  extents: { key: [body: Id, end: number]; value: Extent };
  state: { key: keyof State; value: State[keyof State] };
} & Record<Format1Store, { key: string; value: Format1Record }>;

export const STORES = ["nodes", "extents", "state", "files", "checkpoints"] as const;

export type Database = IDBPDatabase<Schema>;
export type Transaction = IDBPTransaction<Schema, typeof STORES, "readwrite">;

/** Random, so that a client can hold an id before anyone else can see it. */
export function newId(): Id {
  const [high, low] = crypto.getRandomValues(new Uint32Array(2));
  return (high >>> 11) * 2 ** 32 + low;
}

export const emptyContent = (): Content => ({
  size: 0,
  body: newId(),
  source: undefined,
  version: newId(),
  modified: Date.now(),
});

export const isShipped = (node: Node): boolean => node.source !== undefined && "shipped" in node.source;

/** For a request that nobody awaits. If it fails, so does its transaction, which is what gets reported. */
export const unawaited = (request: Promise<unknown>): void => void request.catch(() => {});
