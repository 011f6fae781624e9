/** Jupyter's front end calls a server's API, with the names of the user's files. A static host has no business with them. */

/** Translations are the one part of the API that the site has as files. */
const SERVER_API = /^(lab\/)?api\/(?!translations\/)/;

/** Answers as the host would. It runs in the page, since a first visit and plain http:// have no service worker. */
export function answerApiCallsHere(siteUrl: string): void {
  const stock = window.fetch.bind(window);
  window.fetch = async (input, init) => {
    const href = URL.parse(input instanceof Request ? input.url : input, location.href)?.href;
    const isApi = href?.startsWith(siteUrl) && SERVER_API.test(href.slice(siteUrl.length));
    return isApi ? new Response(null, { status: 404 }) : stock(input, init);
  };
}
