/**
 * Shows the user's files that Markdown and HTML outputs embed. Jupyter puts `<img src="mine.png">` on the page
 * first and looks the file up afterwards, by when the browser has asked the host for that name.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type IRenderMime, RenderedHTMLCommon } from "@jupyterlab/rendermime";
import { element } from "./elements";

/** The attributes that make a browser fetch with no click, by the elements that have them. */
const FETCHED = {
  src: "[src]",
  srcset: "[srcset]",
  poster: "video[poster]",
  data: "object[data]",
  href: "link[href], image[href]",
};
const MAY_FETCH = new RegExp(`\\b(${Object.keys(FETCHED).join("|")})\\s*=`, "i");
const DRIVE = /^\/drive\//;
/** A frame shows a blob by its type alone. */
const FRAME_TYPES: Record<string, string> = { html: "text/html", htm: "text/html", pdf: "application/pdf" };

const shippedUrl = (): string => `${borchBoot.siteUrl}files/`;
const namesFile = (address: string): boolean => !/^\s*([a-z][a-z\d+.-]*:|\/\/|#|$)/i.test(address);

async function addressOf(file: string, resolver: IRenderMime.IResolver): Promise<string> {
  const [, path, fragment = ""] = /^([^?#]*)[^#]*(#.*)?/s.exec(file.trim()) as RegExpExecArray;
  const fromRoot = path.startsWith("/") ? path.replace(DRIVE, "").replace(/^\//, "") : null;
  const onSite = new URL(file, location.href).href;
  const url = await resolver.getDownloadUrl(fromRoot ?? (await resolver.resolveUrl(path))).catch(() => file);
  // As the browser reads it, `../files/logo.png` is where the site has a teacher's file.
  if (namesFile(url) && onSite.startsWith(shippedUrl()))
    return addressOf(`/${onSite.slice(shippedUrl().length)}`, resolver);
  if (namesFile(url)) throw new Error(`${file} is no file's name`);
  const type = FRAME_TYPES[path.slice(path.lastIndexOf(".") + 1).toLowerCase()];
  if (!type || !url.startsWith("blob:")) return url + fragment;
  return URL.createObjectURL(new Blob([await (await fetch(url)).blob()], { type })) + fragment;
}

/** Null if `html` names no file. What is in a template fetches nothing. */
function parse(html: string, resolver: IRenderMime.IResolver | null): DocumentFragment | null {
  const { content } = element("template", { innerHTML: html });
  const references = Object.entries(FETCHED).flatMap(([attribute, selector]) =>
    [...content.querySelectorAll(selector)]
      .map((element) => ({ element, attribute, file: element.getAttribute(attribute) ?? "" }))
      .filter(({ file }) => namesFile(file)),
  );
  for (const { element, attribute, file } of references) {
    element.removeAttribute(attribute);
    if (!resolver || attribute === "srcset") continue;
    addressOf(file, resolver).then((address) => {
      element.setAttribute(attribute, address);
      // A player reads its list of sources once.
      if (element.parentElement instanceof HTMLMediaElement) element.parentElement.load();
    }, console.info);
  }
  return references.length > 0 ? content : null;
}

export const embeddedFilesPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:embedded-files",
  description: "Shows the user's files in Markdown and outputs without asking the host for them.",
  autoStart: true,
  activate({ shell }) {
    /** For HTML that no renderer is behind, as a widget's. */
    const currentResolver = (): IRenderMime.IResolver | null =>
      (shell.currentWidget as { context?: { urlResolver: IRenderMime.IResolver } } | null)?.context
        ?.urlResolver ?? null;
    const resolvers = new WeakMap<Element, IRenderMime.IResolver | null>();
    const { renderModel } = RenderedHTMLCommon.prototype;
    RenderedHTMLCommon.prototype.renderModel = function (...given) {
      resolvers.set(this.node, this.resolver);
      return renderModel.apply(this, given);
    };
    // The renderers have no hook before this assignment, and the table of contents and widgets make their own.
    const stock = Object.getOwnPropertyDescriptor(Element.prototype, "innerHTML") as PropertyDescriptor;
    Object.defineProperty(HTMLElement.prototype, "innerHTML", {
      ...stock,
      set(this: HTMLElement, html: string) {
        const isInert = this instanceof HTMLTemplateElement || this.ownerDocument !== document;
        const content =
          isInert || !MAY_FETCH.test(html) ? null : parse(html, resolvers.get(this) ?? currentResolver());
        if (content) this.replaceChildren(content);
        else stock.set?.call(this, html);
      },
    });
  },
};
