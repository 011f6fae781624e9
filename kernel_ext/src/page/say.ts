/**
 * Our own sentences, in the interface's language. Their Korean is in `kernel_ext/translations/ko`.
 *
 * The language is known once Jupyter's `ITranslator` is active. So call these when a text is shown, and not as a
 * module loads. A test reads the sentences from the source, so write each as a literal in the call.
 */

type Values = Record<string, string | number>;

let current = "en";
let translations = new Map<string, string>();

/** As in `<html lang>`: "en", "ko-KR". */
export const pageLanguage = (): string => current;

export function speak(language: string, sentences: Iterable<[english: string, said: string]>): void {
  current = language;
  translations = new Map(sentences);
}

const fill = (sentence: string, values: Values): string =>
  sentence.replace(/\{(\w+)\}/g, (_, name) => String(values[name]));

/** `say("Saved {name}.", { name })`. It stays English where there is no translation. */
export function say(english: string, values: Values = {}): string {
  return fill(translations.get(english) ?? english, values);
}

/** `sayCount(n, "One file", "{count} files")`. Korean has no plural, so only `many` is translated. */
export function sayCount(count: number, one: string, many: string, values: Values = {}): string {
  return fill(translations.get(many) ?? (count === 1 ? one : many), { count, ...values });
}
