/** The library's models, with offsets, and with Rust's treatment of what a vocabulary lacks. */

import { BPE, WordPiece } from "@huggingface/tokenizers";
import { utf8 } from "./characters";

type Vocabulary = Record<string, number>;
interface BpeConfig {
  type: "BPE";
  vocab: Vocabulary;
  merges: [string, string][];
  unk_token: string | null;
  continuing_subword_prefix: string | null;
  end_of_word_suffix: string | null;
  fuse_unk: boolean;
  byte_fallback: boolean;
  ignore_merges: boolean;
}
interface WordPieceConfig {
  type: "WordPiece";
  vocab: Vocabulary;
  unk_token: string;
  continuing_subword_prefix: string;
  max_input_chars_per_word: number;
}
type WordLevelConfig = { type: "WordLevel"; vocab: Vocabulary; unk_token: string };
type UnigramConfig = {
  type: "Unigram";
  vocab: [string, number][];
  unk_id: number | null;
  byte_fallback: boolean;
};
type RankedConfig = { type: "_Ranked"; vocab: Vocabulary };
export type ModelConfig = BpeConfig | RankedConfig | WordPieceConfig | WordLevelConfig | UnigramConfig;

/** `start` and `end` count the word's bytes. */
export type Token = { id: number; value: string; start: number; end: number };
export type Model = (word: string) => Token[];
type Part = { value: string; bytes: number };

const sizeOf = (text: string): number => utf8(text).length;
const whole = (word: string, value = word): Part => ({ value, bytes: sizeOf(word) });

function placed(parts: Part[], ids: Map<string, number>, failure: string): Token[] {
  let end = 0;
  return parts.map(({ value, bytes }) => {
    const id = ids.get(value);
    if (id === undefined) throw new Error(failure);
    end += bytes;
    return { id, value, start: end - bytes, end };
  });
}

/** The tokens `<0x41>` and so on that spell `text`, if the vocabulary has them all. */
function spelledInBytes(text: string, ids: Map<string, number>): string[] | null {
  const names = Array.from(utf8(text), (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`);
  return names.every((name) => ids.has(name)) ? names : null;
}

/** A word before any merge. */
function symbolsOf(word: string, config: BpeConfig, ids: Map<string, number>): Part[] {
  const characters = [...word];
  const symbols: Part[] = [];
  // It is placed only at the next known character, even if bytes come between.
  let unknown: Part[] = [];
  for (const [index, character] of characters.entries()) {
    const prefix = index > 0 ? config.continuing_subword_prefix : "";
    const suffix = index === characters.length - 1 ? config.end_of_word_suffix : "";
    const value = (prefix ?? "") + character + (suffix ?? "");
    const bytes = !ids.has(value) && config.byte_fallback && spelledInBytes(value, ids);
    if (bytes) symbols.push(...bytes.map((name) => ({ value: name, bytes: 1 })));
    else if (ids.has(value)) symbols.push(...unknown.splice(0), whole(character, value));
    else if (unknown.length && config.fuse_unk) unknown[0].bytes += sizeOf(character);
    else if (config.unk_token !== null) {
      symbols.push(...unknown);
      unknown = [whole(character, config.unk_token)];
    }
  }
  return symbols.concat(unknown);
}

/** No text has this half of a surrogate pair. */
const WORD_START = "\udc00";

function bpe(config: BpeConfig): Model {
  // The library merges by joining strings. So where a prefix marks what continues a word, we mark what starts one.
  const prefix = config.continuing_subword_prefix ?? "";
  const start = prefix && WORD_START;
  const bare = (token: string): string => (token.startsWith(prefix) ? token.slice(prefix.length) : token);
  const merges = config.merges.flatMap(([left, right]): [string, string][] => {
    const forms = prefix && left.startsWith(prefix) ? [start + left, bare(left)] : [start + left];
    return forms.map((form) => [form, bare(right)]);
  });
  const library = new BPE({ type: "BPE", vocab: config.vocab, merges, ignore_merges: false });
  library.max_length_to_cache = 0;
  const ids = library.tokens_to_ids;
  const failure = `Unk token \`${config.unk_token}\` not found in the vocabulary`;
  return (word) => {
    if (config.ignore_merges && ids.has(word)) return placed([whole(word)], ids, failure);
    const symbols = symbolsOf(word, config, ids);
    const forms = symbols.map(({ value }, index) => (index ? bare(value) : start + value));
    let next = 0;
    // It takes its word apart with `Array.from`, which leaves a list of symbols as it is.
    const parts = library.bpe(forms as unknown as string).map((merged) => {
      const part = { ...symbols[next] };
      for (let length = forms[next++].length; length < merged.length; length += forms[next++].length) {
        part.value += forms[next];
        part.bytes += symbols[next].bytes;
      }
      return part;
    });
    return placed(parts, ids, failure);
  };
}

/** tiktoken's BPE. A pair's rank is the id of what it makes, and the library asks for it by the pair's JSON. */
function ranked({ vocab }: RankedConfig): Model {
  const library = new BPE({ type: "BPE", vocab, merges: [], ignore_merges: true });
  const ids = library.tokens_to_ids;
  library.max_length_to_cache = 0;
  library.bpe_ranks.get = (pair) => ids.get(JSON.parse(pair).join(""));
  return (word) => {
    const parts = (ids.has(word) ? [word] : library.bpe(word)).map((value) => whole(value));
    return placed(parts, ids, "The ranks lack one of the 256 bytes");
  };
}

function wordPiece(config: WordPieceConfig): Model {
  const library = new WordPiece(config);
  const failure = "WordPiece error: Missing [UNK] token from the vocabulary";
  return (word) => {
    const values = library.encode([word]);
    const parts = values.map((value, index) => {
      const covered = index ? value.slice(config.continuing_subword_prefix.length) : value;
      return whole(values.length === 1 ? word : covered, value);
    });
    return placed(parts, library.tokens_to_ids, failure);
  };
}

function wordLevel(config: WordLevelConfig): Model {
  const ids = new Map(Object.entries(config.vocab));
  const failure = "WordLevel error: Missing [UNK] token from the vocabulary";
  return (word) => placed([whole(word, ids.has(word) ? word : config.unk_token)], ids, failure);
}

/** What an unknown character scores below the rarest token. */
const UNKNOWN_PENALTY = 10;

/**
 * Finds a word's likeliest pieces. The library compares two splits only after it has added the next score to
 * both, which rounds away the bit by which Rust tells `--- -` from `- ---`.
 */
function likeliestSplit(vocab: UnigramConfig["vocab"], ids: Map<string, number>): (word: string) => string[] {
  const longest = vocab.reduce((most, [piece]) => Math.max(most, piece.length), 2);
  const unknownScore = vocab.reduce((least, [, score]) => Math.min(least, score), Infinity) - UNKNOWN_PENALTY;
  return (word) => {
    // For each end, the best score of the text up to there, and where its last piece starts.
    const scores = new Float64Array(word.length + 1).fill(-Infinity, 1);
    const starts = new Int32Array(word.length + 1);
    let start = 0;
    for (const { length } of word) {
      for (let end = start + length; end <= Math.min(start + longest, word.length); end++) {
        const id = ids.get(word.slice(start, end));
        if (id === undefined && end > start + length) continue;
        const score = scores[start] + (id === undefined ? unknownScore : vocab[id][1]);
        if (score > scores[end]) [scores[end], starts[end]] = [score, start];
      }
      start += length;
    }
    const pieces = [];
    for (let end = word.length; end > 0; end = starts[end]) pieces.push(word.slice(starts[end], end));
    return pieces.reverse();
  };
}

function unigram(config: UnigramConfig): Model {
  const ids = new Map(config.vocab.map(([piece], id) => [piece, id]));
  const piecesOf = likeliestSplit(config.vocab, ids);
  const unknownId = config.unk_id;
  const isUnknown = (piece: string): boolean => (ids.get(piece) ?? unknownId) === unknownId;
  return (word) => {
    const fused: string[] = [];
    const pieces = piecesOf(word);
    for (const [index, piece] of pieces.entries()) {
      if (index && isUnknown(piece) && isUnknown(pieces[index - 1])) fused[fused.length - 1] += piece;
      else fused.push(piece);
    }
    let end = 0;
    return fused.flatMap((piece) => {
      if (!ids.has(piece) && unknownId === null) {
        throw new Error("Encountered an unknown token but `unk_id` is missing");
      }
      const start = end;
      end += sizeOf(piece);
      const values = (!ids.has(piece) && config.byte_fallback && spelledInBytes(piece, ids)) || [piece];
      return values.map((value) => ({ id: ids.get(value) ?? (unknownId as number), value, start, end }));
    });
  };
}

export function model(config: ModelConfig): Model {
  switch (config.type) {
    case "BPE":
      return bpe(config);
    case "_Ranked":
      return ranked(config);
    case "WordPiece":
      return wordPiece(config);
    case "WordLevel":
      return wordLevel(config);
    case "Unigram":
      return unigram(config);
  }
}
