/** Adds the arguments of a call, as they were given, to its key for replay. */

import { WholeFloat } from "../dtype";
import { key } from "../replay";
import { Tensor } from "../tensor";
import type { Keywords } from "./bind";
import { ELLIPSIS, Slice } from "./values";

const [NULL, UNDEFINED, FALSE, TRUE, DOTS, WHOLE_FLOAT, SLICE, LIST, TEXT, KIND_BITS] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8, 4,
];

/** A longer list is data, as for `torch.tensor`, and not likely to come again. */
const LONGEST_LIST = 32;
const DEEPEST_LIST = 2;
const MOST_TEXTS = 4096;

const texts = new Map<string, number>();

function spellText(text: string): boolean {
  let number = texts.get(text);
  if (number === undefined) {
    if (texts.size === MOST_TEXTS) return false;
    number = texts.size;
    texts.set(text, number);
  }
  key.word((number << KIND_BITS) | TEXT);
  return true;
}

function spellList(items: unknown[], depth: number): boolean {
  if (items.length > LONGEST_LIST || depth > DEEPEST_LIST) return false;
  key.word((items.length << KIND_BITS) | LIST);
  for (let i = 0; i < items.length; i++) if (!spell(items[i], depth + 1)) return false;
  return true;
}

function spell(value: unknown, depth: number): boolean {
  if (value instanceof Tensor) return key.tensor(value);
  if (typeof value === "number") key.number(value);
  else if (typeof value === "boolean") key.word(value ? TRUE : FALSE);
  else if (value === null || value === undefined) key.word(value === null ? NULL : UNDEFINED);
  else if (value === ELLIPSIS) key.word(DOTS);
  else if (typeof value === "string") return spellText(value);
  else if (Array.isArray(value)) return spellList(value, depth);
  else if (value instanceof WholeFloat) {
    key.word(WHOLE_FLOAT);
    key.number(value.value);
  } else if (value instanceof Slice) {
    key.word(SLICE);
    return spell(value.start, depth) && spell(value.stop, depth) && spell(value.step, depth);
  } else return false;
  return true;
}

/** Returns false if they hold something that a key cannot, such as a generator. */
export function spellArguments(
  overloads: number,
  positional: unknown[],
  keywords: Keywords | null | undefined,
): boolean {
  key.word(2 * overloads + (keywords === undefined ? 1 : 0));
  if (!spellList(positional, 0)) return false;
  if (keywords) for (const name in keywords) if (!spellText(name) || !spell(keywords[name], 1)) return false;
  return true;
}
