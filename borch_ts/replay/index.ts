/**
 * Replay. A call whose key has been seen before is recorded as it runs, and later calls with that key follow
 * the recipe and skip the op's code: its binding, its checks, its plans and the building of its nodes.
 */

import { tally } from "../backend/flops";
import { Memo } from "../backend/memo";
import { attempt } from "../backend/waiting";
import { tuning } from "../backend/webgpu/tuning";
import { tidy } from "../lifetime";
import { trace } from "../trace";
import { Key } from "./key";
import { Outcome } from "./outcome";
import { type Recipe, type Result, replay } from "./recipe";
import { Recorder } from "./recorder";

export const replayCounts = { replayed_calls: 0, recorded_calls: 0, spoiled_calls: 0 };

export class Entry {
  recipe: Recipe | null = null;
  /** The caller's own note of how the recorded call went, such as the overload that it chose. */
  choice = 0;
  isSpoiled = false;
  isUsed = false;
}

const MOST_ENTRIES = 8192;
/** Steps, tensors and nodes, in all the recipes together. */
const MOST_PARTS = 100_000;
const MOST_SIGHTINGS = 32_768;
/** For each so many recipes that were never followed, a key has to be seen once more before it is recorded. */
const WASTE = { aSighting: 256, mostSightings: 8 };

class Book extends Memo<Entry> {
  parts = 0;
  unused = 0;
  /** By hash alone, so that a call which never comes again leaves little behind. */
  private readonly sightings = new Map<number, number>();

  override clear(): void {
    super.clear();
    this.sightings.clear();
    this.parts = this.unused = 0;
  }

  /** Counts a sighting of a key that has no entry, and makes one if it is likely to come again. */
  sight(): Entry | null {
    const { sightings, hash } = this;
    const before = sightings.get(hash) ?? 0;
    if (before >= Math.min(1 + Math.floor(this.unused / WASTE.aSighting), WASTE.mostSightings)) {
      if (this.parts > MOST_PARTS) this.clear();
      return this.keep(new Entry());
    }
    if (sightings.size >= MOST_SIGHTINGS) sightings.clear();
    sightings.set(hash, before + 1);
    return null;
  }
}

const book = new Book(MOST_ENTRIES);
export const key = new Key(book);

/** Starts the key of a call at `site`, unless that call has to run as it is. */
export function beginKey(site: number): boolean {
  if (site === 0 || !tuning.replay || attempt.prefersHost || trace.current || tally.counts) return false;
  key.begin(site);
  return true;
}

/** The entry for the key that has just been spelled, if it has a recipe or should now get one. */
export function entryForKey(): Entry | null {
  const entry = book.find() ?? book.sight();
  return entry?.isSpoiled ? null : entry;
}

export function follow(entry: Entry): Result {
  replayCounts.replayed_calls++;
  if (!entry.isUsed) {
    entry.isUsed = true;
    book.unused--;
  }
  return replay(entry.recipe as Recipe, key.operands);
}

/** Runs `body`, which the key describes, and gives `entry` its recipe. A call that throws is recorded anew. */
export function recordInto<T>(entry: Entry, body: () => T): T {
  const recorder = new Recorder(key.operands);
  trace.current = recorder;
  try {
    const outcome = new Outcome(recorder);
    const result = tidy(body);
    const recipe = trace.current && outcome.describe(result);
    if (recipe && trace.current) {
      outcome.shareSites(recipe);
      entry.recipe = recipe;
      book.parts += recipe.steps.length + recipe.tensors.length + recipe.nodes.length;
      book.unused++;
      replayCounts.recorded_calls++;
    } else {
      entry.isSpoiled = true;
      replayCounts.spoiled_calls++;
    }
    return result;
  } finally {
    trace.current = null;
  }
}

/** Does what `body` does, by the recipe for the key that has just been spelled if there is one. */
export function replayed<T extends Result>(body: () => T): T {
  const entry = entryForKey();
  if (!entry) return body();
  return entry.recipe ? (follow(entry) as T) : recordInto(entry, body);
}
