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
    return this.programs.every((program) => program.isCompiled(buffers));
  }

  async compile(buffers: readonly PooledBuffer[]): Promise<number> {
    await Promise.all(this.programs.map((program) => program.compileAhead(buffers)));
    return 0;
  }
}

class Chooser {
  private readonly options = new Map<string, Option>();
  private readonly kind: Kind;
  private current: Option | null = null;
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

  /** One that needs no new shader, unless waiting for the best would take less time. */
  private firstChoice(buffers: readonly PooledBuffer[]): Option {
    const { names } = this.offer;
    const { pace } = activeGpu().stream;
    const best = this.option(this.kind.winner ?? names[0]);
    // In a first step nothing is ready, and every shader that is spared shortens the wait.
    const isAskedFor = (name: string): boolean => this.option(name).programs[0].isAskedFor(buffers);
    const ready =
      [best.name, ...names].find((name) => this.option(name).isCompiled(buffers)) ??
      [best.name, ...this.kind.names].find(isAskedFor);
    const standIn = this.option(ready ?? best.name);
    return pace.seconds(standIn.cost) < pace.seconds(best.cost) + COMPILE_SECONDS ? standIn : best;
  }

  /** Takes one step towards the quickest candidate, if this kind has cost enough to be worth it. */
  private improve(current: Option, ...operands: Parameters<Run>): void {
    const { kind, offer } = this;
    const [buffers] = operands;
    const { stream, software } = activeGpu();
    if (!(software ? tuning.tunesSoftware : tuning.tunes) || kind.isAbandoned) return;
    kind.seconds += stream.pace.seconds(current.cost);
    // No step has ended while nothing has been read.
    if (stream.counts.reads === kind.readsAtFirst) return;
    const best = this.option(kind.winner ?? offer.names[0]);
    if (best !== current) {
      if (best.isCompiled(buffers)) this.current = best;
      else if (kind.seconds >= tuning.worthCompiling) best.compile(buffers).catch(() => kind.abandon());
      return;
    }
    const isWorthIt = kind.seconds >= tuning.worthTiming && current.cost.work >= tuning.leastTimedWork;
    if (!isWorthIt || kind.names.length < 2 || effort.isBusy || performance.now() < effort.restsUntil) return;
    if (current.programs[0].overlaps(buffers)) return;
    this.contest ??= new Contest(kind.names.map((name) => this.option(name)));
    const { contest } = this;
    const unready = contest.entrants.find((entrant) => !entrant.isCompiled(buffers));
    void exert(kind, async () => {
      if (unready) return unready.compile(buffers);
      const seconds = await contest.holdRound((entrant) => entrant.run(...operands));
      if (contest.winner) kind.crown(contest.winner.name);
      else if (contest.isHopeless) kind.abandon();
      return seconds;
    });
  }
}

export const tunedRun = (offer: Offer): Run => new Chooser(offer).run;
