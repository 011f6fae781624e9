/** Files are bytes in the store, and take one of Jupyter's formats only on the way in and out. */

import { type Contents, ServerConnection } from "@jupyterlab/services";
import { say } from "../../say";
import { PIECE } from "../../store/disk";
import { forInterface } from "../notebook-format";

type Model = Contents.IModel;

export const refusal = (status: number, message: string): Error =>
  new ServerConnection.ResponseError(new Response(null, { status }), message);

export function toBlob({ format, content }: Partial<Model>): Blob {
  if (format === "base64")
    return new Blob([Uint8Array.from(atob(content ?? ""), (byte) => byte.charCodeAt(0))]);
  return new Blob([format === "json" ? `${JSON.stringify(content, null, 1)}\n` : (content ?? "")]);
}

function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** With no format asked for, a file is text if it is valid UTF-8, as on a Jupyter server. */
export async function fromBlob(
  blob: Blob,
  format: Contents.FileFormat | undefined,
  path: string,
): Promise<Partial<Model>> {
  const bytes = await blob.arrayBuffer();
  try {
    if (format !== "base64") {
      const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: format !== "json" }).decode(bytes);
      if (format !== "json") return { format: "text", content: text, mimetype: "text/plain" };
      const content = path.endsWith(".ipynb") ? forInterface(JSON.parse(text)) : JSON.parse(text);
      return { format, content, mimetype: "application/json" };
    }
  } catch (error) {
    const cause = (error as Error).message;
    if (format)
      throw refusal(400, say("{path} cannot be read as {format}: {cause}", { path, format, cause }));
  }
  return { format: "base64", content: await toBase64(blob), mimetype: "application/octet-stream" };
}

export async function haveSameBytes(first: Blob, second: Blob): Promise<boolean> {
  if (first.size !== second.size) return false;
  for (let start = 0; start < first.size; start += PIECE) {
    const [a, b] = await Promise.all([first, second].map((blob) => blob.slice(start, start + PIECE).bytes()));
    if (indexedDB.cmp(a, b) !== 0) return false;
  }
  return true;
}
