/**
 * From text to tokens, for the Python packages `tokenizers` and `tiktoken`. It is a bundle of its own, which
 * loads at their first use. Arguments and results cross as JSON, and a batch's numbers as one array.
 */

import { type AddedToken, AddedTokens, type Section } from "./added-tokens";
import { Aligned } from "./aligned";
import { utf8 } from "./characters";
import { type Model, model, type Token } from "./models";
import { type Normalizer, type NormalizerConfig, normalizer } from "./normalizers";
import { compile } from "./patterns";
import { type PreTokenizer, type PreTokenizerConfig, preTokenizer } from "./pre-tokenizers";

const MOST_CACHED_WORDS = 100_000;
const LONGEST_CACHED_WORD = 256;

/** A token, with the first and last UTF-16 unit of its word that it covers. */
type Located = { id: number; value: string; first: number; last: number };

function located(word: string, tokens: Token[]): Located[] {
  const units: number[] = [];
  let unit = 0;
  for (const character of word) {
    for (let left = character < "\x80" ? 1 : utf8(character).length; left > 0; left--) units.push(unit);
    unit += character.length;
  }
  const unitOf = (byte: number): number => units[Math.min(byte, units.length - 1)];
  return tokens.map(({ id, value, start, end }) => ({
    id,
    value,
    first: unitOf(start),
    last: unitOf(end - 1),
  }));
}

export class CachedModel {
  private readonly model: Model;
  private readonly words = new Map<string, Located[]>();

  constructor(config: string) {
    this.model = model(JSON.parse(config));
  }

  tokenize(word: string): string {
    return JSON.stringify(this.model(word));
  }

  locate(word: string): Located[] {
    let tokens = this.words.get(word);
    if (!tokens) {
      tokens = located(word, this.model(word));
      if (this.words.size >= MOST_CACHED_WORDS) this.words.clear();
      if (word.length <= LONGEST_CACHED_WORD) this.words.set(word, tokens);
    }
    return tokens;
  }
}

interface PipelineConfig {
  normalizer?: NormalizerConfig | null;
  pre_tokenizer?: PreTokenizerConfig | null;
  added_tokens?: AddedToken[];
  encode_special_tokens?: boolean;
}

export class Pipeline {
  private readonly normalizer: Normalizer;
  private readonly preTokenizer: PreTokenizer;
  private readonly raw: AddedTokens;
  private readonly normalized: AddedTokens;

  constructor(json: string) {
    const config: PipelineConfig = JSON.parse(json);
    const { added_tokens: added = [], encode_special_tokens: ignoresSpecial = false } = config;
    this.normalizer = config.normalizer ? normalizer(config.normalizer) : (piece) => piece;
    this.preTokenizer = config.pre_tokenizer ? preTokenizer(config.pre_tokenizer) : (piece) => [piece];
    const raw = added.filter((token) => !token.normalized);
    const normalized = added
      .filter((token) => token.normalized)
      .map((token) => ({ ...token, content: this.normalize(token.content) }));
    this.raw = new AddedTokens(raw, ignoresSpecial);
    this.normalized = new AddedTokens(normalized, ignoresSpecial);
  }

  normalize(text: string): string {
    return this.normalizer(Aligned.of(text)).text;
  }

  /** Each word, with its offsets. */
  split(text: string): string {
    const words = this.wordsOf(text).map(({ piece }) => piece);
    return JSON.stringify(
      words.map((word) => [word.text, word.startOf(0), word.endOf(word.text.length - 1)]),
    );
  }

  /** How often each word occurs in the texts. */
  count(texts: string): string {
    const counts = new Map<string, number>();
    for (const text of JSON.parse(texts) as string[]) {
      for (const { piece } of this.wordsOf(text)) counts.set(piece.text, (counts.get(piece.text) ?? 0) + 1);
    }
    return JSON.stringify([...counts]);
  }

  /**
   * Each input is a text, or a list of words. `rows` has for each token its id, start, end and word, and the
   * index of its spelling. `described` has the spellings, and the number of rows up to the end of each input.
   */
  encode(model: CachedModel, inputs: string): { rows: Int32Array; described: string } {
    const rows: number[] = [];
    const spellings = new Map<string, number>();
    const ends = (JSON.parse(inputs) as (string | string[])[]).map((input) => {
      for (const [given, text] of [input].flat().entries()) {
        for (const [found, { piece, id }] of this.wordsOf(text).entries()) {
          const { text: value } = piece;
          const word = typeof input === "string" ? found : given;
          const tokens =
            id === undefined ? model.locate(value) : [{ id, value, first: 0, last: value.length - 1 }];
          for (const token of tokens) {
            const spelling =
              spellings.get(token.value) ?? spellings.set(token.value, spellings.size).size - 1;
            rows.push(token.id, piece.startOf(token.first), piece.endOf(token.last), word, spelling);
          }
        }
      }
      return rows.length / 5;
    });
    return { rows: new Int32Array(rows), described: JSON.stringify([[...spellings.keys()], ends]) };
  }

  private wordsOf(text: string): Section[] {
    const words: Section[] = [];
    for (const outer of this.raw.cut(Aligned.of(text))) {
      for (const inner of outer.id === undefined
        ? this.normalized.cut(this.normalizer(outer.piece))
        : [outer]) {
        if (inner.id !== undefined) words.push(inner);
        else for (const piece of this.preTokenizer(inner.piece)) words.push({ piece });
      }
    }
    return words;
  }
}

export function checkPattern(source: string): void {
  compile({ Regex: source });
}
