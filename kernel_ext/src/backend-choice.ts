/** Keeps the address's `?backend=` on every move within the site. Jupyter builds its addresses without it. */

/** The Navigation API, which TypeScript does not describe yet. */
declare const navigation: EventTarget | undefined;
interface NavigateEvent extends Event {
  navigationType: "push" | "replace" | "reload" | "traverse";
  destination: { url: string; sameDocument: boolean };
}

const PAGE = /^((lab|tree|notebooks|edit|consoles)(\/|$)|(index\.html)?$)/;

export function keepBackend(siteUrl: string, backend: string): void {
  /** The address with the back end, if it is one of this site's pages and names none. */
  function amended(address: string | URL | null | undefined): string | undefined {
    const url = address ? URL.parse(address, location.href) : null;
    if (!url?.href.startsWith(siteUrl) || url.searchParams.has("backend")) return undefined;
    if (!PAGE.test(url.pathname.slice(new URL(siteUrl).pathname.length))) return undefined;
    // `searchParams` would spell the rest of the query anew.
    url.search += `${url.search ? "&" : ""}backend=${encodeURIComponent(backend)}`;
    return url.href;
  }

  for (const method of ["pushState", "replaceState"] as const) {
    const stock = history[method].bind(history);
    history[method] = (state, title, url) => stock(state, title, amended(url) ?? url);
  }

  const open = window.open.bind(window);
  window.open = (url, ...rest) => open(amended(url) ?? url, ...rest);

  // One of these comes before each way of following a link, the browser's own menu included.
  for (const type of ["click", "auxclick", "contextmenu", "dragstart"]) {
    const amendLink = ({ target }: Event): void => {
      const link = (target as Element).closest?.("a[href]");
      const href = link instanceof HTMLAnchorElement && amended(link.href);
      if (href) link.href = href;
    };
    addEventListener(type, amendLink, { capture: true });
  }

  // An assignment to `location`, as in the root's redirect, cannot be wrapped.
  if (typeof navigation === "undefined") return;
  navigation.addEventListener("navigate", (event) => {
    const { destination, navigationType } = event as NavigateEvent;
    const href = amended(destination.url);
    if (!href || destination.sameDocument || !["push", "replace"].includes(navigationType)) return;
    event.preventDefault();
    setTimeout(() => (navigationType === "push" ? location.assign(href) : location.replace(href)));
  });
}
