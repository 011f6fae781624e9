/** A notebook inside a link: `{name, notebook}` as JSON, in gzip, in base64url. Links that were sent must open for good. */

import { say } from "../../say";
import { boundedText, type Incoming, MOST_BYTES, tooLarge } from "./incoming";

export function gzip(content: Blob): Promise<Uint8Array> {
  return new Response(content.stream().pipeThrough(new CompressionStream("gzip"))).bytes();
}

export async function pack(incoming: Incoming): Promise<string> {
  const json = new Blob([JSON.stringify(incoming)]);
  if (json.size > MOST_BYTES) throw tooLarge();
  const binary = Array.from(await gzip(json), (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(packed: string): Promise<Incoming> {
  const damaged = say(
    "The link was cut off or changed on its way to you. Ask for it again, or for the notebook's file.",
  );
  const orDamaged = <T>(decode: () => T): T => {
    try {
      return decode();
    } catch {
      throw new Error(damaged);
    }
  };
  const binary = orDamaged(() => atob(packed.replaceAll("-", "+").replaceAll("_", "/")));
  const zipped = new Blob([Uint8Array.from(binary, (byte) => byte.charCodeAt(0))]);
  const text = await boundedText(zipped.stream().pipeThrough(new DecompressionStream("gzip")), damaged);
  return orDamaged(() => {
    const { name = "", notebook } = JSON.parse(text);
    return { name: String(name), notebook };
  });
}
