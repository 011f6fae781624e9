/**
 * Chooses among candidates for a kernel, by timing them on this adapter.
 *
 * The choice is made as the kernel is dispatched, beneath plans, schedules and replays, so a change disturbs none of
 * them. Candidates give the same bits. So any that has compiled can stand in for one that has not, and one can be
 * tried on the program's own buffers, just before the run that counts.
 */

import { placement } from "../../placement";
import type { Spec } from "../declarations";
import { activeGpu } from "../device/gpu";
import type { PooledBuffer } from "../device/pool";
import { isCompiling } from "../pipelines";
import { Program, type Run } from "../program";
import { tuning } from "../tuning";
import type { Variant } from "../variants";
import { Contest, type Entrant } from "./contest";
import { type Kind, kindOf } from "./kinds";

export interface Candidate {
  /** Dispatched in turn on the same buffers. Together they read no output before they have written it. */
  passes: Spec[];
  variant: Variant;
}

export interface Offer {
  /** Offers of one kind share a winner. See `bucketOf`. */
  kind: string;
  /** The default comes first. */
  names: readonly string[];
  /** How many of the first names are timed. The rest only ever stand in. */
  contenders: number;
  /** One of the rest that compiles far sooner, if it is quick enough for a first step. */
  starter?: string;
  candidate(index: number): Candidate;
}

/** The same for sizes within half a doubling of each other. */
export const bucketOf = (...sizes: number[]): string =>
  sizes.map((size) => Math.round(2 * Math.log2(size))).join();

const COMPILE_SECONDS = 0.5;

/** The tuner does one thing at a time, and then rests. */
const effort = { isBusy: false, restsUntil: 0 };

/** `work` answers with the seconds that it kept the GPU. Whatever goes wrong in it only ends the tuning of `kind`. */
async function exert(kind: Kind, work: () => Promise<number>): Promise<void> {
  effort.isBusy = true;
  try {
    const seconds = await work();
    effort.restsUntil = performance.now() + (1000 * seconds) / tuning.tunerShare;
  } catch {
    kind.abandon();
  } finally {
    effort.isBusy = false;
  }
}

class Option implements Entrant {
  readonly programs: Program[];
  readonly cost = { work: 0, turns: 0 };
  readonly variant: Variant;

  constructor(
    readonly name: string,
    { passes, variant }: Candidate,
  ) {
    this.programs = passes.map((pass) => new Program(pass));
    this.variant = variant;
    for (const { work, turns } of passes) {
      this.cost.work += work;
      this.cost.turns += turns;
    }
  }

  readonly run: Run = (buffers, offsets, scalars, fault) => {
    for (const program of this.programs) program.run(buffers, offsets, scalars, fault);
  };

  isCompiled(buffers: readonly PooledBuffer[]): boolean {
    return this.programs.every((program) => program.shader(buffers).isCompiled);
  }

  isAskedFor(buffers: readonly PooledBuffer[]): boolean {
    return this.programs[0].shader(buffers).isAskedFor;
  }

  /** Answers whether it compiled. */
  async compile(buffers: readonly PooledBuffer[]): Promise<boolean> {
    const outcomes = await Promise.all(
      this.programs.map((program) => program.shader(buffers).compileAhead("tuner_pipelines")),
    );
    return !outcomes.includes(false);
  }
}

const isTuning = (): boolean => (activeGpu().software ? tuning.tunesSoftware : tuning.tunes);

class Chooser {
  private readonly options = new Map<string, Option>();
  private readonly kind: Kind;
  private current: Option | null = null;
  /** The last that was compiled to take over from a stand-in. */
  private awaited: Option | null = null;
  private contest: Contest<Option> | null = null;

  constructor(private readonly offer: Offer) {
    this.kind = kindOf(offer.kind, offer.names.slice(0, offer.contenders));
  }

  private option(name: string): Option {
    const { options, offer } = this;
    const option = options.get(name) ?? new Option(name, offer.candidate(offer.names.indexOf(name)));
    options.set(name, option);
    return option;
  }

  readonly run: Run = (buffers, offsets, scalars, fault) => {
    const { names } = this.offer;
    let option: Option;
    if (tuning.candidate !== "" && names.includes(tuning.candidate)) option = this.option(tuning.candidate);
    else if (placement.deterministic || fault) option = this.option(names[0]);
    else {
      this.current ??= this.firstChoice(buffers);
      if (this.kind.winner !== this.current.name)
        this.improve(this.current, buffers, offsets, scalars, fault);
      option = this.current;
    }
    option.variant.runs++;
    option.run(buffers, offsets, scalars, fault);
  };

  /** One that needs no new shader, or else the starter, unless waiting for the best would take less time. */
  private firstChoice(buffers: readonly PooledBuffer[]): Option {
    const { names, starter } = this.offer;
    const { pace } = activeGpu().stream;
    const best = this.best();
    // In a first step nothing is ready, and every shader that is spared shortens the wait.
    const ready =
      [best.name, ...names].find((name) => this.option(name).isCompiled(buffers)) ??
      [best.name, ...this.kind.names].find((name) => this.option(name).isAskedFor(buffers)) ??
      (isTuning() ? starter : undefined);
    const standIn = ready ? this.option(ready) : best;
    return pace.seconds(standIn.cost) < pace.seconds(best.cost) + COMPILE_SECONDS ? standIn : best;
  }

  private best(): Option {
    return this.option(this.kind.winner ?? this.offer.names[0]);
  }

  /** Takes one step towards the quickest candidate, if this kind has cost enough to be worth it. */
  private improve(current: Option, ...operands: Parameters<Run>): void {
    const { kind } = this;
    const { stream } = activeGpu();
    if (!isTuning()) return;
    kind.seconds += stream.pace.seconds(current.cost);
    if (isCompiling()) return;
    // No step has ended while nothing has been read, but a loop may go on for long without a read.
    const hasStepEnded = stream.counts.reads !== kind.readsAtFirst;
    if (current === this.best()) {
      if (hasStepEnded && !kind.isAbandoned) this.challenge(current, ...operands);
    } else if (hasStepEnded || kind.seconds >= COMPILE_SECONDS) this.relieve(current, operands[0]);
  }

  /** The starter is slow, and so is relieved however little it has cost. */
  private relieve(standIn: Option, buffers: readonly PooledBuffer[]): void {
    const best = this.best();
    const isWorthIt = this.kind.seconds >= tuning.worthCompiling || standIn.name === this.offer.starter;
    if (best.isCompiled(buffers)) this.current = best;
    else if (isWorthIt && this.awaited !== best && standIn.isAskedFor(buffers)) {
      this.awaited = best;
      void best.compile(buffers);
    }
  }

  private challenge(current: Option, ...operands: Parameters<Run>): void {
    const { kind } = this;
    const [buffers] = operands;
    const isWorthIt = kind.seconds >= tuning.worthTiming && current.cost.work >= tuning.leastTimedWork;
    if (!isWorthIt || kind.names.length < 2 || effort.isBusy || performance.now() < effort.restsUntil) return;
    if (current.programs[0].overlaps(buffers)) return;
    this.contest ??= new Contest(kind.names.map((name) => this.option(name)));
    const { contest } = this;
    const unready = contest.entrants.find((entrant) => !entrant.isCompiled(buffers));
    void exert(kind, async () => {
      if (unready) {
        if (!(await unready.compile(buffers))) kind.abandon();
        return 0;
      }
      const seconds = await contest.holdRound((entrant) => entrant.run(...operands));
      if (contest.winner) kind.crown(contest.winner.name);
      else if (contest.isHopeless) kind.abandon();
      return seconds;
    });
  }
}

export const tunedRun = (offer: Offer): Run => new Chooser(offer).run;
