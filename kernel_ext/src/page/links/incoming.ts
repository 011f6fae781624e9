/** What a link brings, and how much of it is taken. */

import { say } from "../../say";

export interface Incoming {
  name: string;
  notebook: unknown;
}

/** As much as one part of a site's copy holds. */
export const MOST_BYTES = 25_000_000;

export const tooLarge = (): Error =>
  new Error(
    say("The notebook is larger than {limit} MB, which is the most that a link opens.", {
      limit: MOST_BYTES / 1e6,
    }),
  );

/** Stops reading at the limit, whatever the stream claims or has left. `broken` is said if it fails. */
export async function boundedText(stream: ReadableStream<Uint8Array>, broken: string): Promise<string> {
  let size = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MOST_BYTES) controller.error();
      else controller.enqueue(chunk);
    },
  });
  try {
    return await new Response(stream.pipeThrough(counter)).text();
  } catch {
    throw size > MOST_BYTES ? tooLarge() : new Error(broken);
  }
}
