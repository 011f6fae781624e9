/** Gives Jupyter the site's language packs. Until the user chooses a language, it is the browser's. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { PageConfig } from "@jupyterlab/coreutils";
import type { Setting } from "@jupyterlab/services";
import { ITranslator, ITranslatorConnector, type Language } from "@jupyterlab/translation";
import { pageLanguage, speak } from "../say";

const ENGLISH = "en";
const NO_PACK: Language = { data: {}, message: "" };

const locales = (): string[] => [ENGLISH, ...JSON.parse(PageConfig.getOption("borchLocales"))];
const tagOf = (locale: string): string => locale.replaceAll("_", "-");

/** Tells the two written forms of Chinese apart, and takes any region's French for French. */
function writtenForm(tag: string): string {
  const { language, script } = new Intl.Locale(tag).maximize();
  return `${language}-${script}`;
}

function browserLocale(): string {
  // Some systems report tags that `Intl` refuses, such as "en-US@posix" and "C".
  const tags = navigator.languages.flatMap(
    (tag) => tag.match(/^[a-z]{2,3}(-[A-Z][a-z]{3})?(-[A-Z]{2})?\b/)?.[0] ?? [],
  );
  const offered = new Map(locales().map((locale) => [writtenForm(tagOf(locale)), locale]));
  return tags.map((tag) => offered.get(writtenForm(tag))).find(Boolean) ?? ENGLISH;
}

function listLanguages(): object {
  const names = (locale: string) => {
    const nameIn = (reader: string) => new Intl.DisplayNames(reader, { type: "language" }).of(tagOf(locale));
    return { displayName: nameIn(pageLanguage()), nativeName: nameIn(tagOf(locale)) };
  };
  return { data: Object.fromEntries(locales().map((locale) => [locale, names(locale)])), message: "" };
}

/** `setting` is as in Jupyter's settings. */
async function loadPack(setting = "default"): Promise<Language> {
  const locale = setting === "default" ? browserLocale() : setting;
  if (locale === ENGLISH || !locales().includes(locale)) return NO_PACK;
  try {
    const pack: Language = await (await fetch(`${borchBoot.siteUrl}api/translations/${locale}.json`)).json();
    const { "": _header, ...ours } = pack.data.borch_notebook;
    const entries = Object.entries(ours as Record<string, string[]>);
    speak({
      language: tagOf(locale),
      sentences: new Map(entries.map(([english, [said]]) => [english, said])),
    });
    return pack;
  } catch (error) {
    // Without a translator Jupyter would not start at all.
    console.warn(`The language pack ${locale} did not load, so the page is in English.`, error);
    return NO_PACK;
  }
}

/** For what has to be said before Jupyter has started, perhaps because the browser's storage fails. */
export async function loadLanguageEarly(settings: Setting.IManager): Promise<void> {
  const stored = await settings.fetch("@jupyterlab/translation-extension:plugin").catch(() => undefined);
  await loadPack((stored as { settings?: { locale?: string } } | undefined)?.settings?.locale);
}

const connectorPlugin: JupyterFrontEndPlugin<ITranslatorConnector> = {
  id: "borch-notebook:language-packs",
  description: "Lists and loads the site's language packs.",
  autoStart: true,
  provides: ITranslatorConnector,
  activate: () =>
    ({
      async fetch(wanted?: { language: string }) {
        return wanted ? loadPack(wanted.language) : listLanguages();
      },
    }) as ITranslatorConnector,
};

const documentLanguagePlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:document-language",
  description: "Marks the page as English when the language that the user chose is no longer on the site.",
  autoStart: true,
  requires: [ITranslator],
  activate(): void {
    document.documentElement.lang = pageLanguage();
  },
};

export const languagePlugins = [connectorPlugin, documentLanguagePlugin];
