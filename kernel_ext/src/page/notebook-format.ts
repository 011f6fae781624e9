/** What a Jupyter server does to a notebook's JSON before the interface sees it. */

type Bundle = Record<string, unknown>;

interface Cell {
  attachments?: Record<string, Bundle>;
  outputs?: { text?: unknown; data?: Bundle }[];
}

/** In these types a list is the value itself. */
const JSON_TYPE = /^application\/(.*\+)?json$/;

const joined = (value: unknown): unknown => (Array.isArray(value) ? value.join("") : value);

function joinBundle(bundle: Bundle = {}): void {
  for (const type of Object.keys(bundle)) if (!JSON_TYPE.test(type)) bundle[type] = joined(bundle[type]);
}

/** Files hold long texts as lists of lines, which the interface would show with commas between them. */
export function forInterface(notebook: { cells?: Cell[] }): object {
  // Anything else would open as an empty notebook, and be overwritten at the next save.
  if (!Array.isArray(notebook?.cells)) throw new Error("it is not a notebook of format 4");
  for (const { attachments, outputs } of notebook.cells) {
    for (const bundle of Object.values(attachments ?? {})) joinBundle(bundle);
    for (const output of outputs ?? []) {
      if (output.text) output.text = joined(output.text);
      joinBundle(output.data);
    }
  }
  return notebook;
}
