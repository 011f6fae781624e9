/** What is known of each kind of shape: how much time it has taken, and which candidate won, now or on an earlier visit. */

import { activeGpu } from "../device/gpu";
import { shelf } from "./shelf";

/** To be raised when a candidate changes its speed and keeps its name. */
const VERSION = 2;
const MOST_REMEMBERED = 2048;

/** By the kind's key, oldest first. */
const winners = new Map<string, unknown>();
const kinds = new Map<string, Kind>();
let hasAsked = false;

const shelfKey = (): string => `${VERSION} ${activeGpu().name}`;

/** A shelf that is missing, refused or spoiled is an empty one. */
async function recall(): Promise<void> {
  hasAsked = true;
  try {
    const kept = (await shelf.read(shelfKey())) as [string, unknown][];
    for (const [key, name] of kept) if (!winners.has(key)) winners.set(key, name);
  } catch {}
  for (const kind of kinds.values()) kind.lookUp();
}

/** Reads first, for what other tabs have learnt. */
async function remember(): Promise<void> {
  await recall();
  try {
    await shelf.write(shelfKey(), [...winners].slice(-MOST_REMEMBERED));
  } catch {}
}

export class Kind {
  winner: string | null = null;
  /** The GPU's time so far, by the stream's guess. */
  seconds = 0;
  isAbandoned = false;
  readonly readsAtFirst = activeGpu().stream.counts.reads;

  constructor(
    private readonly key: string,
    readonly names: readonly string[],
  ) {
    this.lookUp();
  }

  lookUp(): void {
    this.winner = this.names.find((name) => name === winners.get(this.key)) ?? null;
  }

  crown(name: string): void {
    this.winner = name;
    winners.set(this.key, name);
    void remember();
  }

  abandon(): void {
    this.isAbandoned = true;
  }
}

/** A winner holds only against the candidates that it met, so their names are part of the key. */
export function kindOf(kind: string, names: readonly string[]): Kind {
  if (!hasAsked && names.length > 1) void recall();
  const key = `${kind} ${names.toSorted()}`;
  const known = kinds.get(key) ?? new Kind(key, names);
  kinds.set(key, known);
  return known;
}
