/** Learns how fast this adapter works, so that the stream can speak of work in seconds. */

import { tuning } from "../tuning";

export interface Cost {
  /** In steps. One step is about what adding two tensors does for one element. */
  work: number;
  /** How many turns must follow one another, as those of a thread's loop do, however wide the GPU is. */
  turns: number;
}

/** Steps a second, until some are seen: those of a weak laptop's GPU, and of two cores. */
const CAUTIOUS = { hardware: 1e9, software: 2e7 };
const SLOWEST = 1e6;
/** A turn waits for memory, which takes about as long on every GPU. */
const TURN_SECONDS = 2.5e-7;
/** The most that one measurement moves the rate. */
const MOST_CHANGE = 16;
/** Browsers round their clocks to as much as this. */
const CLOCK_SECONDS = 1e-3;
/** A wait says that the GPU is slow only if it is longer than Firefox's poll, and there was work to wait for. */
const TELLING = { waited: 0.2, expected: 0.005 };

const now = (): number => performance.now() / 1000;

/** Submissions whose end is awaited as one. */
interface Lot extends Cost {
  began: number;
}

export class Pace {
  /** Steps a second. */
  rate: number;
  private open: Lot | null = null;
  /** The lots that the GPU may still be working on, oldest first, each with its end. */
  private readonly unfinished = new Map<Lot, Promise<void>>();

  constructor(private readonly software: boolean) {
    this.rate = this.cautious;
  }

  private get cautious(): number {
    return this.software ? CAUTIOUS.software : CAUTIOUS.hardware;
  }

  seconds({ work, turns }: Cost): number {
    return work / this.rate + turns * TURN_SECONDS;
  }

  /** To be called just before each submission. */
  submitting({ work, turns }: Cost): void {
    this.open ??= { work: 0, turns: 0, began: now() };
    this.open.work += work;
    this.open.turns += turns;
  }

  /** Whether it is time for `endLot`. Two lots fill the queue, so that one runs while the other is awaited. */
  get lotIsFull(): boolean {
    return this.open !== null && this.seconds(this.open) >= tuning.queueSeconds / 2;
  }

  /** `done` settles once the GPU has finished all that was submitted. */
  endLot(done: Promise<unknown>): void {
    const lot = this.open;
    if (!lot) return;
    this.open = null;
    const [ended, expected] = [now(), this.queuedSeconds() + this.seconds(lot)];
    const learn = (): void => {
      this.unfinished.delete(lot);
      const waited = now() - ended;
      if (waited > Math.max(expected, TELLING.waited) && expected > TELLING.expected) {
        this.rate = Math.max(this.rate / Math.min(waited / expected, MOST_CHANGE), SLOWEST);
      }
      // The time includes whatever kept the page from looking, so the GPU is at least this fast.
      const seen = lot.work / (now() - lot.began + CLOCK_SECONDS);
      this.rate = Math.max(this.rate, Math.min(seen, this.rate * MOST_CHANGE));
    };
    // Work that the GPU refused ends at once, and may already have been taken for speed.
    const distrust = (): void => {
      this.unfinished.delete(lot);
      this.rate = Math.min(this.rate, this.cautious);
    };
    this.unfinished.set(lot, done.then(learn, distrust));
  }

  /** What to wait for before submitting more, or null. */
  room(): Promise<void> | null {
    if (this.unfinished.size === 0 || this.queuedSeconds() < tuning.queueSeconds) return null;
    return this.unfinished.values().next().value ?? null;
  }

  private queuedSeconds(): number {
    let total = this.open ? this.seconds(this.open) : 0;
    for (const lot of this.unfinished.keys()) total += this.seconds(lot);
    return total;
  }
}
