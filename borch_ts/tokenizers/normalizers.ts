/** The normalizers of `tokenizer.json`. The library's own keep no offsets, and several differ from Rust's. */

import type { Aligned, Change } from "./aligned";
import { CHINESE, oneOf, SPACE, utf8 } from "./characters";
import { Charsmap } from "./charsmap";
import { compile, find, type Pattern } from "./patterns";
import { CONTROL, MARK, NONSPACING, NORMALIZED } from "./unicode";

type Form = "NFC" | "NFD" | "NFKC" | "NFKD";
type BertOptions = Record<"clean_text" | "handle_chinese_chars" | "lowercase", boolean> & {
  strip_accents: boolean | null;
};
export type NormalizerConfig =
  | { type: Form | "Lowercase" | "StripAccents" | "Nmt" | "ByteLevel" }
  | ({ type: "BertNormalizer" } & BertOptions)
  | { type: "Strip"; strip_left: boolean; strip_right: boolean }
  | { type: "Prepend"; prepend: string }
  | { type: "Replace"; pattern: Pattern; content: string }
  | { type: "Precompiled"; precompiled_charsmap: string }
  | { type: "Sequence"; normalizers: NormalizerConfig[] };
export type Normalizer = (piece: Aligned) => Aligned;

function replacing(pattern: RegExp, content: string | ((old: string) => string)): Normalizer {
  const replacement = typeof content === "string" ? () => content : content;
  return (piece) => piece.replace(find(piece.text, pattern), replacement);
}

function inTurn(...steps: (Normalizer | false)[]): Normalizer {
  return (piece) => steps.reduce((result, step) => (step ? step(result) : result), piece);
}

const KNOWN_STRETCHES = new RegExp(`[${NORMALIZED}]+`, "gu");

/** Leaves alone the characters that are newer than the Rust library's tables. */
const normalized = (text: string, form: string): string =>
  text.replace(KNOWN_STRETCHES, (stretch) => stretch.normalize(form));

/** Follows each character through its decomposition, the sorting of marks, and their composition. */
function inForm(form: Form): Normalizer {
  const decompositions = new Map<string, string[]>();
  const partsOf = (character: string): string[] => {
    const parts = decompositions.get(character) ?? [...normalized(character, form.replace("C", "D"))];
    decompositions.set(character, parts);
    return parts;
  };
  return (piece) => {
    if (/^[\0-\x7f]*$/.test(piece.text)) return piece;
    // For each part, whether each of its occurrences is new, the first one last.
    const growths = new Map<string, number[]>();
    for (const character of [...piece.text].reverse()) {
      const parts = partsOf(character);
      for (let index = parts.length - 1; index >= 0; index--) {
        if (!growths.get(parts[index])?.push(Math.sign(index))) growths.set(parts[index], [Math.sign(index)]);
      }
    }
    const changes = Array.from(normalized(piece.text, form), (character): Change => {
      let growth = 1;
      for (const part of partsOf(character)) growth += (growths.get(part)?.pop() ?? 0) - 1;
      return [character, growth];
    });
    return piece.rewrite(changes);
  };
}

/** One character at a time, so a final sigma is like any other. */
const lowercase = replacing(/\p{Changes_When_Lowercased}/gu, (character) => character.toLowerCase());

/** A printable byte stands for itself, and the others take the characters from 256 on. */
const BYTE_CHARACTERS = Array.from({ length: 256 }, (_, byte) => {
  const moved = byte <= 32 ? 256 + byte : byte === 173 ? 323 : byte >= 127 && byte <= 160 ? 162 + byte : byte;
  return String.fromCharCode(moved);
});

export const asBytes = replacing(/[^!-~]/gu, (character) =>
  character === " " ? "Ġ" : Array.from(utf8(character), (byte) => BYTE_CHARACTERS[byte]).join(""),
);

function bert(options: BertOptions): Normalizer {
  return inTurn(
    options.clean_text && inTurn(replacing(oneOf(CONTROL), ""), replacing(/(?! )\p{White_Space}/gu, " ")),
    options.handle_chinese_chars && replacing(oneOf(CHINESE), (character) => ` ${character} `),
    (options.strip_accents ?? options.lowercase) && inTurn(inForm("NFD"), replacing(oneOf(NONSPACING), "")),
    options.lowercase && lowercase,
  );
}

export function normalizer(config: NormalizerConfig): Normalizer {
  switch (config.type) {
    case "NFC":
    case "NFD":
    case "NFKC":
    case "NFKD":
      return inForm(config.type);
    case "Lowercase":
      return lowercase;
    case "StripAccents":
      return replacing(oneOf(MARK), "");
    case "Nmt":
      return inTurn(
        replacing(oneOf(String.raw`\x01-\x08\v\x0e-\x1f\x7f\x8f\x9f`), ""),
        replacing(oneOf(String.raw`\t\n\f\r\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd`), " "),
      );
    case "ByteLevel":
      return asBytes;
    case "BertNormalizer":
      return bert(config);
    case "Strip":
      return inTurn(
        config.strip_left && replacing(new RegExp(`^${SPACE}+`, "gu"), ""),
        config.strip_right && replacing(new RegExp(`(?<!${SPACE})${SPACE}+$`, "gu"), ""),
      );
    case "Prepend":
      return (piece) => piece.prepend(config.prepend);
    case "Replace":
      return replacing(compile(config.pattern), config.content);
    case "Precompiled": {
      const charsmap = new Charsmap(config.precompiled_charsmap);
      return (piece) => charsmap.normalize(piece);
    }
    case "Sequence":
      return inTurn(...config.normalizers.map(normalizer));
  }
}
