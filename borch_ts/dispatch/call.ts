/** The one way in for a user's call of an op, from Python or from JavaScript. */

import { refuseIfChecksFail } from "../autograd/verdict";
import { tally } from "../backend/flops";
import { meta, withMeta } from "../backend/meta";
import { checksIssued } from "../backend/webgpu/device/faults";
import { closeArena, openArena } from "../lifetime";
import { beginKey, type Entry, entryForKey, follow, recordInto } from "../replay";
import { newSite } from "../replay/key";
import { nesting } from "../task";
import { Tensor } from "../tensor";
import { choose, type Keywords } from "./bind";
import { runInModes } from "./conventions";
import { runsOnMeta } from "./devices";
import type { Caller } from "./mismatch";
import { applyOptions, inferDtype } from "./options";
import type { Declaration, Overloads } from "./registry";
import { spellArguments } from "./spelling";

/** JavaScript has no keywords, and gives undefined. */
type GivenKeywords = Keywords | null | undefined;

/** Of the ops that return nothing, only assignment is called often and has its whole effect on its arguments. */
const mayReplay = ({ isTask, schema: { name, returns } }: Declaration): boolean =>
  !isTask && (returns === "Tensor" || returns === "Tensor[]" || returns[0] === "(" || name === "assign");

function runBound(declaration: Declaration, args: unknown[], keywords: GivenKeywords): unknown {
  const result = (declaration.convention ?? runInModes)(declaration, args);
  return keywords && !declaration.isTask ? applyOptions(result, keywords, declaration, args) : result;
}

const runOnItsDevice: typeof runBound = (declaration, args, keywords) =>
  runsOnMeta(declaration, args, keywords)
    ? withMeta(true, () => runBound(declaration, args, keywords))
    : runBound(declaration, args, keywords);

/** An op under one of its names. */
export class Callee {
  /** The overload that the latest call ran. */
  chosen: Declaration;
  private readonly site: number;

  constructor(
    readonly name: string,
    readonly overloads: Overloads,
  ) {
    [this.chosen] = overloads;
    this.site = mayReplay(this.chosen) ? newSite() : 0;
  }

  /** For a task this returns the generator, which is yet to be driven. */
  call(positional: unknown[], keywords: GivenKeywords, caller?: Caller): unknown {
    const mark = openArena();
    const checks = checksIssued.count;
    let result: unknown;
    nesting.depth++;
    try {
      const isSpelled = beginKey(this.site) && spellArguments(this.overloads.length, positional, keywords);
      const entry = isSpelled ? entryForKey() : null;
      if (!entry) result = this.perform(positional, keywords, caller);
      else if (!entry.recipe) result = this.record(entry, positional, keywords, caller);
      else {
        result = follow(entry);
        this.chosen = this.overloads[entry.choice];
      }
      if (checksIssued.count > checks && result instanceof Tensor && result.gradFn)
        refuseIfChecksFail(result.gradFn);
      return result;
    } finally {
      nesting.depth--;
      closeArena(mark, result);
    }
  }

  private perform(positional: unknown[], keywords: GivenKeywords, caller?: Caller): unknown {
    if (keywords) inferDtype(this.overloads[0], keywords);
    const [declaration, args] = choose(this.name, this.overloads, positional, keywords, caller);
    if (tally.counts) tally.cause = declaration.schema.name;
    const result = (meta.isInUse ? runOnItsDevice : runBound)(declaration, args, keywords);
    this.chosen = declaration;
    return result;
  }

  private record(entry: Entry, positional: unknown[], keywords: GivenKeywords, caller?: Caller): unknown {
    const result = recordInto(entry, () => this.perform(positional, keywords, caller));
    entry.choice = this.overloads.indexOf(this.chosen);
    return result;
  }
}
