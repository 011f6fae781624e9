/** The pre-tokenizers of `tokenizer.json`. The library's own keep no offsets, and several differ from Rust's. */

import type { Aligned } from "./aligned";
import { oneOf, SPACE, WORD } from "./characters";
import { asBytes } from "./normalizers";
import { type Behavior, compile, find, type Pattern, split } from "./patterns";
import { PUNCTUATION } from "./unicode";

type ByteLevelOptions = { add_prefix_space: boolean; use_regex: boolean };
type MetaspaceOptions = { replacement: string; prepend_scheme: "always" | "first" | "never"; split: boolean };
export type PreTokenizerConfig =
  | { type: "BertPreTokenizer" | "Whitespace" | "WhitespaceSplit" }
  | ({ type: "ByteLevel" } & ByteLevelOptions)
  | ({ type: "Metaspace" } & MetaspaceOptions)
  | { type: "Split"; pattern: Pattern; behavior: Behavior; invert: boolean }
  | { type: "Punctuation"; behavior: Behavior }
  | { type: "Digits"; individual_digits: boolean }
  | { type: "CharDelimiterSplit"; delimiter: string }
  | { type: "FixedLength"; length: number }
  | { type: "Sequence"; pretokenizers: PreTokenizerConfig[] };
export type PreTokenizer = (piece: Aligned) => Aligned[];

const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

function splitting(pattern: RegExp, behavior: Behavior, invert = false): PreTokenizer {
  return (piece) => split(piece, pattern, behavior, invert);
}

const keeping = (source: string): PreTokenizer => splitting(new RegExp(source, "gu"), "Removed", true);

function byteLevel(options: ByteLevelOptions): PreTokenizer {
  const words = splitting(compile({ Regex: GPT2_WORDS }), "Isolated");
  return (piece) => {
    const spaced = options.add_prefix_space && !piece.text.startsWith(" ") ? piece.prepend(" ") : piece;
    return (options.use_regex ? words(spaced) : [spaced]).map(asBytes);
  };
}

function metaspace({ replacement, prepend_scheme: scheme, split: splits }: MetaspaceOptions): PreTokenizer {
  const words = splitting(compile({ String: replacement }), "MergedWithNext");
  return (piece) => {
    let marked = piece.replace(find(piece.text, / /g), () => replacement);
    const prepends = scheme === "always" || (scheme === "first" && piece.origin === 0);
    if (prepends && !marked.text.startsWith(replacement)) marked = marked.prepend(replacement);
    return splits ? words(marked) : [marked];
  };
}

export function preTokenizer(config: PreTokenizerConfig): PreTokenizer {
  switch (config.type) {
    case "BertPreTokenizer":
      return keeping(`[${PUNCTUATION}]|[^${PUNCTUATION}${SPACE}]+`);
    case "Whitespace":
      return keeping(`[${WORD}]+|[^${WORD}${SPACE}]+`);
    case "WhitespaceSplit":
      return keeping(`[^${SPACE}]+`);
    case "ByteLevel":
      return byteLevel(config);
    case "Metaspace":
      return metaspace(config);
    case "Split":
      return splitting(compile(config.pattern), config.behavior, config.invert);
    case "Punctuation":
      return splitting(oneOf(PUNCTUATION), config.behavior);
    case "Digits":
      return splitting(/\p{N}/gu, config.individual_digits ? "Isolated" : "Contiguous");
    case "CharDelimiterSplit":
      return splitting(compile({ String: config.delimiter }), "Removed");
    case "FixedLength":
      return keeping(`[^]{1,${config.length}}`);
    case "Sequence": {
      const steps = config.pretokenizers.map(preTokenizer);
      return (piece) => steps.reduce((pieces, step) => pieces.flatMap(step), [piece]);
    }
  }
}
