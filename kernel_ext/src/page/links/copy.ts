/** Copy Link. */

import { Notification } from "@jupyterlab/apputils";
import { say } from "../../say";
import { PASSES } from "../files/notices";
import { copyOrShow } from "./clipboard";
import { forSending } from "./contents";
import { pack } from "./fragment";

/** In characters. */
const LONG = 2000;
/** Half of what Chromium opens. */
const LONGEST = 1_000_000;

export async function copyLink(view: "lab" | "notebooks", name: string, json: unknown): Promise<void> {
  const link = `${borchBoot.siteUrl}${view}/index.html#notebook=${await pack({ name, notebook: forSending(json) })}`;
  const length = link.length.toLocaleString("en");
  if (link.length > LONGEST)
    throw new Error(
      say(
        "The link would have {length} characters, and the limit is {limit}. Download the notebook and send the file.",
        {
          length,
          limit: LONGEST.toLocaleString("en"),
        },
      ),
    );
  const remark =
    link.length > LONG
      ? say("It has no outputs, but {length} characters. Chat and mail may cut it off: then send the file.", {
          length,
        })
      : say("It holds the notebook's cells as they are now, without outputs or other files.");
  if ((await copyOrShow(say("Copy Link"), link, remark)) === "shown") return;
  Notification.emit(`${say("Link copied.")} ${remark}`, link.length > LONG ? "warning" : "success", PASSES);
}
