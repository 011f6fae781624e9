/**
 * Our own sentences, in the interface's language. Their Korean is in `kernel_ext/translations/ko`.
 *
 * The language is known once Jupyter's `ITranslator` is active. So call these when a text is shown, and not as a
 * module loads. A test reads the sentences from the source, so write each as a literal in the call.
 */

type Values = Record<string, string | number>;

export interface Wording {
  /** As in `<html lang>`: "en", "ko-KR". */
  language: string;
  /** By their English. */
  sentences: Map<string, string>;
}

let wording: Wording = { language: "en", sentences: new Map() };

export const currentWording = (): Wording => wording;
export const pageLanguage = (): string => wording.language;

export function speak(chosen: Wording): void {
  wording = chosen;
}

/** It stays English where there is no translation. */
export const translated = (english: string): string => wording.sentences.get(english) ?? english;

const fill = (sentence: string, values: Values): string =>
  sentence.replace(/\{(\w+)\}/g, (_, name) => String(values[name]));

/** `say("Saved {name}.", { name })` */
export const say = (english: string, values: Values = {}): string => fill(translated(english), values);

/** `sayCount(n, "One file", "{count} files")`. Korean has no plural, so only `many` is translated. */
export function sayCount(count: number, one: string, many: string, values: Values = {}): string {
  const sentence = wording.sentences.get(many) ?? (count === 1 ? one : many);
  return fill(sentence, { count: count.toLocaleString("en"), ...values });
}
