/** Finding a pattern, and splitting at it. */

import { SplitPreTokenizer } from "@huggingface/tokenizers";
import type { Aligned, Span } from "./aligned";

export type Pattern = { String: string } | { Regex: string };
export type Behavior = "Removed" | "Isolated" | "MergedWithPrevious" | "MergedWithNext" | "Contiguous";

const ATOM = /(\\[pPx]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?>|.)([+*?]\+)?/gsu;

/** The library would drop what forbids backtracking. After a single character, a lookahead says the same. */
function withoutPossessives(source: string): string {
  return source.replace(ATOM, (whole, atom: string, possessive?: string) => {
    if (atom === "(?>" || atom === "\\G" || (possessive && ")]}".includes(atom))) {
      throw new Error(`The regular expression ${source} has ${whole}, which is not supported here`);
    }
    if (!possessive) return whole;
    return possessive === "?+" ? `(?:${atom}|(?!${atom}))` : `${atom}${possessive[0]}(?!${atom})`;
  });
}

/** A tokenizer's patterns are Oniguruma's, which the library translates. */
export function compile(given: Pattern): RegExp {
  const pattern = "Regex" in given ? { Regex: withoutPossessives(given.Regex) } : given;
  const config = { type: "Split", pattern, behavior: "Isolated", invert: true } as const;
  return new SplitPreTokenizer(config).pattern as RegExp;
}

export function find(text: string, pattern: RegExp): Span[] {
  const spans: Span[] = [];
  if (!text) return spans;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const end = pattern.lastIndex;
    // Oniguruma finds no empty match where another has just ended.
    if (match[0] || spans.at(-1)?.[1] !== end) spans.push([match.index, end]);
    if (!match[0]) pattern.lastIndex += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  }
  return spans;
}

/** Whether a stretch joins the one before it, given which of the two are delimiters. */
const JOINS: Record<Behavior, (previous: boolean, current: boolean) => boolean> = {
  Removed: () => false,
  Isolated: () => false,
  MergedWithPrevious: (previous, current) => current && !previous,
  MergedWithNext: (previous, current) => previous && !current,
  Contiguous: (previous, current) => previous === current,
};

export function split(piece: Aligned, pattern: RegExp, behavior: Behavior, invert = false): Aligned[] {
  const kept: Span[] = [];
  let done = 0;
  let previous = false;
  const take = (end: number, isDelimiter: boolean): void => {
    if (kept.length && JOINS[behavior](previous, isDelimiter)) kept[kept.length - 1][1] = end;
    else if (!(isDelimiter && behavior === "Removed")) kept.push([done, end]);
    previous = isDelimiter;
    done = end;
  };
  for (const [start, end] of find(piece.text, pattern)) {
    if (done < start) take(start, invert);
    take(end, !invert);
  }
  if (done < piece.text.length) take(piece.text.length, invert);
  return kept.filter(([start, end]) => start < end).map(([start, end]) => piece.slice(start, end));
}
