/** Finds the tokens that were added to a vocabulary, which are cut out of a text before its words are. */

import type { Aligned } from "./aligned";
import { SPACE, WORD } from "./characters";
import { find } from "./patterns";

export type AddedToken = { id: number; content: string } & Record<
  "single_word" | "lstrip" | "rstrip" | "normalized" | "special",
  boolean
>;
/** `id` is that of an added token. */
export type Section = { piece: Aligned; id?: number };

const AFTER_WORD = new RegExp(`(?<=[${WORD}])`, "yu");
const BEFORE_WORD = new RegExp(`[${WORD}]`, "yu");
const AT_SPACE = new RegExp(SPACE, "yu");

function holds(pattern: RegExp, text: string, unit: number): boolean {
  pattern.lastIndex = unit;
  return pattern.test(text);
}

export class AddedTokens {
  private readonly tokens: Map<string, AddedToken>;
  private readonly pattern: RegExp;

  constructor(
    tokens: AddedToken[],
    private readonly ignoresSpecial: boolean,
  ) {
    this.tokens = new Map(tokens.filter(({ content }) => content).map((token) => [token.content, token]));
    const longestFirst = [...this.tokens.keys()].sort((a, b) => b.length - a.length);
    const escaped = longestFirst.map((content) => content.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.pattern = new RegExp(escaped.join("|") || "(?!)", "g");
  }

  cut(piece: Aligned): Section[] {
    const { text } = piece;
    const sections: Section[] = [];
    let done = 0;
    for (let [start, end] of find(text, this.pattern)) {
      const token = this.tokens.get(text.slice(start, end)) as AddedToken;
      if (token.special && this.ignoresSpecial) continue;
      if (token.single_word && (holds(AFTER_WORD, text, start) || holds(BEFORE_WORD, text, end))) continue;
      if (token.lstrip) {
        while (start > done && holds(AT_SPACE, text, start - 1)) start--;
        start = Math.max(start, done);
      }
      while (token.rstrip && holds(AT_SPACE, text, end)) end++;
      if (done < start) sections.push({ piece: piece.slice(done, start) });
      if (start < end) sections.push({ piece: piece.slice(start, end), id: token.id });
      done = end;
    }
    if (done < text.length) sections.push({ piece: piece.slice(done, text.length) });
    return sections;
  }
}
