/** SentencePiece's precompiled normalizer: a double-array trie over UTF-8, and then the texts that it leads to. */

import type { Aligned, Change } from "./aligned";
import { utf8 } from "./characters";

const graphemes = new Intl.Segmenter("en", { granularity: "grapheme" });
/** A grapheme of more bytes is looked up a character at a time. */
const LONGEST_KEY = 5;

export class Charsmap {
  private readonly units: Uint32Array;
  private readonly texts: Uint8Array;
  private readonly known = new Map<string, string | null>();

  constructor(base64: string) {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const size = new DataView(bytes.buffer).getUint32(0, true);
    this.units = new Uint32Array(bytes.buffer, 4, size / 4);
    this.texts = bytes.subarray(4 + size);
  }

  normalize(piece: Aligned): Aligned {
    const changes: Change[] = [];
    for (const grapheme of graphemesOf(piece.text)) {
      for (const key of this.lookUp(grapheme) === null ? grapheme : [grapheme]) {
        const replacement = this.lookUp(key);
        if (replacement === null) changes.push([key, 0]);
        else noteReplacement(changes, [...key].length, [...replacement]);
      }
    }
    return piece.rewrite(changes);
  }

  private lookUp(key: string): string | null {
    let replacement = this.known.get(key);
    if (replacement === undefined) {
      const bytes = utf8(key);
      if (bytes.length > LONGEST_KEY) return null;
      replacement = this.ofShortestPrefix(bytes);
      this.known.set(key, replacement);
    }
    return replacement;
  }

  private ofShortestPrefix(key: Uint8Array): string | null {
    const offset = (unit: number): number => (unit >>> 10) << ((unit & 0x200) >>> 6);
    let node = offset(this.units[0]);
    for (const byte of key) {
      const unit = this.units[node ^ byte];
      if (!byte || (unit & 0x800000ff) !== byte) break;
      node ^= byte ^ offset(unit);
      if (unit & 0x100) {
        const start = this.units[node] & 0x7fffffff;
        const text = this.texts.subarray(start, this.texts.indexOf(0, start));
        return new TextDecoder("utf-8", { ignoreBOM: true }).decode(text);
      }
    }
    return null;
  }
}

/** The segmenter is slow, and no grapheme has two of these plain characters side by side. */
function* graphemesOf(text: string): Generator<string> {
  for (const [stretch, plain] of text.matchAll(
    /([ -~가-힣]+(?=[ -~가-힣]|$))|[\s\S]*?(?:[ -~가-힣](?=[ -~가-힣])|$)/g,
  )) {
    if (plain) yield* plain;
    else for (const { segment } of graphemes.segment(stretch)) yield segment;
  }
}

function noteReplacement(changes: Change[], replaced: number, characters: string[]): void {
  for (const [index, character] of characters.entries()) changes.push([character, index < replaced ? 0 : 1]);
  const last = changes.at(-1);
  if (last && characters.length < replaced) last[1] -= replaced - characters.length;
}
