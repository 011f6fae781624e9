import { Dialog, showDialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { say } from "../../say";

/** Where the browser refuses, as on plain http://, the text is shown selected instead, with `remark`. */
export async function copyOrShow(title: string, text: string, remark = ""): Promise<"copied" | "shown"> {
  try {
    await navigator.clipboard.writeText(text);
    return "copied";
  } catch {
    const [node, hint, box] = [
      document.createElement("div"),
      document.createElement("p"),
      document.createElement("textarea"),
    ];
    hint.textContent = `${say("The browser did not let this page copy it, so copy it from here.")} ${remark}`;
    Object.assign(box, {
      value: text,
      readOnly: true,
      rows: 4,
      ariaLabel: title,
      onfocus: box.select.bind(box),
    });
    box.style.cssText = "width: 100%; box-sizing: border-box; word-break: break-all";
    node.append(hint, box);
    await showDialog({
      title,
      body: new Widget({ node }),
      focusNodeSelector: "textarea",
      buttons: [Dialog.okButton()],
    });
    return "shown";
  }
}
