/** Times candidates against each other, a round at a time, between the program's own dispatches. */

import { activeGpu } from "../device/gpu";
import type { Cost } from "../device/pace";
import { KernelTimer } from "../device/timer";
import { tuning } from "../tuning";

export interface Entrant {
  readonly cost: Cost;
}

const SAMPLES = 3;
const MOST_ROUNDS = 12;
/** With three passes each, these still fit in one of the stream's batches. */
const MOST_REPEATS = 32;

/** Submits dispatches in a pass with this descriptor, and says whether the stream had room for them. */
type Trial = (pass: GPUComputePassDescriptor) => boolean;

interface Clock {
  /** In seconds. A trial should last many of them. */
  tick: number;
  /** The seconds that each trial took, or null for one that tells nothing. */
  time(trials: Trial[]): Promise<(number | null)[]>;
}

/** Browsers round these to 100 microseconds. */
const TIMESTAMPS: Clock = {
  tick: 1e-4,
  async time(trials) {
    const { device, stream } = activeGpu();
    const timer = new KernelTimer(device, () => "");
    const passes = stream.faults.apart(() => trials.map(() => timer.passFor(timer.add(""))));
    const ran = trials.map((trial, i) => trial(passes[i]));
    const times = await stream.faults.apart(() => timer.collect());
    return times.map(({ microseconds }, i) => (ran[i] && microseconds > 0 ? microseconds / 1e6 : null));
  },
};

/** The end of earlier work marks a trial's start, unless it came while this thread was too busy to see it. */
const WALL: Clock = {
  tick: 1e-3,
  async time(trials) {
    const { device, stream } = activeGpu();
    const now = (): number => performance.now() / 1000;
    const done = (): Promise<number> => device.queue.onSubmittedWorkDone().then(now);
    const awake = new Promise((resolve) => setTimeout(resolve)).then(now);
    stream.submit();
    const spans = trials.map((trial) => Promise.all([done(), trial({}), done(), awake]));
    return (await Promise.all(spans)).map(([start, ran, end, woke]) =>
      ran && start > woke + this.tick && end > start ? end - start : null,
    );
  },
};

const TICKS_IN_A_TRIAL = 15;

const medianOf = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export class Contest<T extends Entrant> {
  winner: T | null = null;
  private rounds = 0;
  /** The seconds of one run, for each entrant. */
  private readonly samples: number[][];

  /** The first of `entrants` is the default. */
  constructor(readonly entrants: readonly T[]) {
    this.samples = entrants.map(() => []);
  }

  get isHopeless(): boolean {
    return this.rounds >= MOST_ROUNDS;
  }

  /** Submits all its trials before it first waits. Answers with the seconds that they took. */
  async holdRound(run: (entrant: T) => void): Promise<number> {
    const { device, stream } = activeGpu();
    const clock = device.features.has("timestamp-query") ? TIMESTAMPS : WALL;
    const trials = this.entrants.map((entrant, i) => {
      const guess = stream.pace.seconds(entrant.cost);
      const wanted = Math.ceil((TICKS_IN_A_TRIAL * clock.tick) / (this.samples[i].at(-1) ?? guess));
      const repeats = Math.max(1, Math.min(wanted, MOST_REPEATS, Math.floor(tuning.submitSeconds / guess)));
      const cost = { work: entrant.cost.work * repeats, turns: entrant.cost.turns * repeats };
      const dispatches = (): void => {
        for (let repeat = 0; repeat < repeats; repeat++) run(entrant);
      };
      const submit: Trial = (pass) => stream.aside(cost, pass, dispatches);
      return { repeats, guess, submit };
    });
    const times = await clock.time(trials.map(({ submit }) => submit));
    this.rounds++;
    let spent = 0;
    for (const [i, { repeats, guess }] of trials.entries()) {
      const seconds = times[i];
      if (seconds !== null) this.samples[i].push(seconds / repeats);
      spent += seconds ?? Math.min(guess * repeats, tuning.submitSeconds);
    }
    if (this.samples.every(({ length }) => length >= SAMPLES)) this.judge(clock.tick / trials[0].repeats);
    return spent;
  }

  /** The default keeps its place unless another is quicker by more than the clock could be out. */
  private judge(doubt: number): void {
    const times = this.samples.map(medianOf);
    const least = Math.min(...times);
    this.winner = this.entrants[least + doubt / 2 < times[0] ? times.indexOf(least) : 0];
  }
}
