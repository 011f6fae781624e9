/** The parts of a page's address that bring a notebook: `fromURL`, in the query or the fragment, and `#notebook=`. */

export type Link = [kind: "fromURL" | "notebook", value: string];

/** In an address that was pasted as it stood, these belong to a file's name, and decoding would change it. */
const LITERAL = /\+|%23|%3F(?=[^=]*\.ipynb)|%25(?![\da-f]{2})/gi;

const fieldsOf = (part: string): string[] => part.slice(1).split("&").filter(Boolean);
const isLink = (field: string): boolean => /^(fromURL|notebook)=/.test(field);

export function linksIn({ search, hash }: URL | Location): Link[] {
  return [...fieldsOf(search), ...fieldsOf(hash)]
    .filter(isLink)
    .map((field) =>
      /^fromURL=https?:\/\//i.test(field) ? field.replace(LITERAL, encodeURIComponent) : field,
    )
    .map((field) => [...new URLSearchParams(field)][0] as Link);
}

/** This page's address with no link, and with no file to open. */
export function addressWithoutLinks(): URL {
  const url = new URL(location.href);
  url.search = fieldsOf(url.search)
    .filter((field) => !isLink(field) && !field.startsWith("path="))
    .join("&");
  url.hash = "";
  return url;
}

/**
 * Hands the address's links to a page that can show a notebook, unless this is one, and says whether it did.
 * JupyterLite's own redirect would drop them. They travel in the fragment, which the host is not sent.
 */
export function forwardLinks(siteUrl: string): boolean {
  const links = linksIn(location);
  const [view] = location.pathname.slice(new URL(siteUrl).pathname.length).split(/\/|index\.html/);
  const isFree = view === "notebooks" && !new URLSearchParams(location.search).has("path");
  if (links.length === 0 || view === "lab" || isFree) return false;
  const { search } = addressWithoutLinks();
  window.stop();
  location.replace(
    `${siteUrl}${view ? "notebooks" : "lab"}/index.html${search}#${new URLSearchParams(links)}`,
  );
  return true;
}
