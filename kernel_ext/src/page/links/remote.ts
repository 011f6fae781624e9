/** Fetches the notebook that `fromURL` names. */

import { isNoInternet } from "../../protocol";
import { say } from "../../say";
import { boundedText, type Incoming, MOST_BYTES, tooLarge } from "./incoming";

/** An entry of the site's `data/index.json`. */
interface Copy {
  parts: string[];
  size: number;
  headers: Record<string, string>;
}

const LACKS_SCHEME = /^[\w.-]+\.[a-z]{2,}\//i;
/** A file's page at GitHub, or at a viewer of GitHub's notebooks. */
const GITHUB_PAGE =
  /^(?:(?:www\.)?github\.com|(?:colab\.research\.google\.com|nbviewer\.org)\/github)(\/[^/]+\/[^/]+)\/(?:blob|raw)(\/.+)/;
const GIST_PAGE = /^gist\.github\.com(\/[^/]+\/[\da-f]+)(?:\/?$|\/raw(\/.*)?$)/;

/** GitHub's pages and its redirects allow no other site to read them. The addresses of its bare files do. */
function direct(url: URL): URL {
  const place = url.host + url.pathname;
  const [file, gist] = [GITHUB_PAGE.exec(place), GIST_PAGE.exec(place)];
  if (file) return new URL(`https://raw.githubusercontent.com${file[1]}${file[2]}`);
  if (gist) return new URL(`https://gist.githubusercontent.com${gist[1]}/raw${gist[2] ?? ""}`);
  return url;
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** Equal for two spellings of one address, as `identity` in `_fetch/addresses.py` is. */
function identity(url: URL): string {
  const { host, pathname, searchParams } = direct(url);
  const query = [...searchParams].sort();
  return JSON.stringify([host, decoded(pathname).replace(/\/refs\/(heads|tags)\//, "/"), query]);
}

/** Where the site has what `--with URL` copied. The copy of a GitHub page is that page, and not its notebook. */
async function copyOnSite(url: URL): Promise<URL | undefined> {
  const data = `${borchBoot.siteUrl}data/`;
  const index: Record<string, Copy> = await fetch(`${data}index.json`)
    .then((response) => response.json())
    .catch(() => ({}));
  const [, copy] =
    Object.entries(index).find(
      ([address, { headers }]) =>
        URL.canParse(address) &&
        identity(new URL(address)) === identity(url) &&
        !headers["content-type"]?.startsWith("text/html"),
    ) ?? [];
  if (copy && copy.size > MOST_BYTES) throw tooLarge();
  return copy && new URL(copy.parts[0], data);
}

function webAddress(given: string): URL {
  const url = URL.parse(LACKS_SCHEME.test(given) ? `https://${given}` : given, borchBoot.siteUrl);
  if (!given || !url || !["http:", "https:"].includes(url.protocol))
    throw new Error(say("After fromURL= the link needs a notebook's address, which begins with https://."));
  if (url.username || url.password)
    throw new Error(
      say("The notebook's address holds a user name or a password, which this site never sends."),
    );
  return direct(url);
}

function checkReachable({ host, origin }: URL): void {
  if (origin !== location.origin && isNoInternet())
    throw new Error(
      say("This site is set to use no internet, and has no copy of that file from {host}.", { host }),
    );
  if (/^(www\.|gist\.)?github\.com$/.test(host))
    throw new Error(
      say("That page of GitHub shows no single file. Open the notebook there, and use its address."),
    );
}

/** A browser does not tell a page why a request failed. */
function unreadable({ host, protocol }: URL): Error {
  if (protocol === "http:" && location.protocol === "https:")
    return new Error(say("A secure page cannot read from http://{host}. Use an https:// address.", { host }));
  return new Error(
    say(
      "{host} is out of reach, or does not let other sites read its files (CORS). " +
        "Check your connection, or download the notebook yourself and drag it into the file browser.",
      { host },
    ),
  );
}

async function download(url: URL): Promise<string> {
  checkReachable(url);
  const address = decoded(url.origin + url.pathname);
  const response = await fetch(url, {
    credentials: "omit",
    referrerPolicy: "no-referrer",
    cache: "no-cache",
  }).catch(() => Promise.reject(unreadable(url)));
  const { ok, status, headers, body } = response;
  if (status === 404)
    throw new Error(
      say("There is no file at {address} (404). It may have moved, or be private.", { address }),
    );
  if (!ok) throw new Error(say("{host} answered with the error {status}.", { host: url.host, status }));
  if (Number(headers.get("content-length")) > MOST_BYTES) {
    void body?.cancel();
    throw tooLarge();
  }
  return body ? boundedText(body, say("The download broke off. Try the link again.")) : "";
}

export async function fetchNotebook(given: string): Promise<Incoming> {
  const url = webAddress(given.trim());
  const text = await download((await copyOnSite(url)) ?? url);
  const address = decoded(url.origin + url.pathname);
  if (/^\s*</.test(text))
    throw new Error(say("{address} is a web page. Use the address of the .ipynb file itself.", { address }));
  try {
    return { name: decoded(url.pathname).replace(/\/raw$/, "/gist"), notebook: JSON.parse(text) };
  } catch {
    throw new Error(say("{address} is not a notebook. A link opens only .ipynb files.", { address }));
  }
}
