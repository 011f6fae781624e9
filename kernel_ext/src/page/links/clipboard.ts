import { Dialog, showDialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { say } from "../../say";
import { element } from "../elements";

/** Where the browser refuses, as on plain http://, the text is shown selected instead, with `remark`. */
export async function copyOrShow(title: string, text: string, remark = ""): Promise<"copied" | "shown"> {
  try {
    await navigator.clipboard.writeText(text);
    return "copied";
  } catch {
    const hint = `${say("The browser did not let this page copy it, so copy it from here.")} ${remark}`;
    const box = element("textarea", { value: text, readOnly: true, rows: 4, ariaLabel: title });
    box.onfocus = () => box.select();
    box.style.cssText = "width: 100%; box-sizing: border-box; word-break: break-all";
    const node = element("div", {}, element("p", {}, hint), box);
    await showDialog({
      title,
      body: new Widget({ node }),
      focusNodeSelector: "textarea",
      buttons: [Dialog.okButton()],
    });
    return "shown";
  }
}
