/**
 * Shows the user's files that Markdown and HTML outputs embed. Jupyter puts `<img src="mine.png">` on the page
 * first and looks the file up afterwards, by when the browser has asked the host for that name.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type IRenderMime, RenderedHTMLCommon } from "@jupyterlab/rendermime";

/** The attributes that make a browser fetch with no click, by the elements that have them. */
const FETCHED = {
  src: "[src]",
  poster: "video[poster]",
  data: "object[data]",
  href: "link[href], image[href]",
};
const DRIVE = /^\/drive\//;
/** A frame shows a blob by its type alone. */
const FRAME_TYPES: Record<string, string> = { html: "text/html", htm: "text/html", pdf: "application/pdf" };

const namesFile = (address: string): boolean => !/^\s*([a-z][a-z\d+.-]*:|\/\/|#|$)/i.test(address);

async function addressOf(file: string, resolver: IRenderMime.IResolver): Promise<string> {
  const [, path, fragment = ""] = /^([^?#]*)[^#]*(#.*)?/s.exec(file.trim()) as RegExpExecArray;
  const fromRoot = path.startsWith("/") ? path.replace(DRIVE, "").replace(/^\//, "") : null;
  const url = await resolver.getDownloadUrl(fromRoot ?? (await resolver.resolveUrl(path)));
  if (namesFile(url)) throw new Error(`${file} is no file's name`);
  const type = FRAME_TYPES[path.slice(path.lastIndexOf(".") + 1).toLowerCase()];
  if (!type || !url.startsWith("blob:")) return url + fragment;
  return URL.createObjectURL(new Blob([await (await fetch(url)).blob()], { type })) + fragment;
}

/** What is in a template fetches nothing. */
function parse(html: string, resolver: IRenderMime.IResolver | null): DocumentFragment {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const element of content.querySelectorAll("[srcset]")) {
    if (namesFile(element.getAttribute("srcset") ?? "")) element.removeAttribute("srcset");
  }
  for (const [attribute, selector] of Object.entries(FETCHED)) {
    for (const element of content.querySelectorAll(selector)) {
      const file = element.getAttribute(attribute) ?? "";
      if (!namesFile(file)) continue;
      element.removeAttribute(attribute);
      if (!resolver) continue;
      addressOf(file, resolver).then((address) => {
        element.setAttribute(attribute, address);
        // A player reads its list of sources once.
        if (element.parentElement instanceof HTMLMediaElement) element.parentElement.load();
      }, console.info);
    }
  }
  return content;
}

export const embeddedFilesPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:embedded-files",
  description: "Shows the user's files in Markdown and outputs without asking the host for them.",
  autoStart: true,
  activate() {
    const { prototype } = RenderedHTMLCommon;
    const { renderModel } = prototype;
    // The renderers have no hook between the sanitizer and the page but this assignment.
    prototype.renderModel = function (...given) {
      Object.defineProperty(this.node, "innerHTML", {
        configurable: true,
        get: () => this.node.getHTML(),
        set: (html: string) => this.node.replaceChildren(parse(html, this.resolver)),
      });
      return renderModel.apply(this, given);
    };
  },
};
