/** What of a notebook goes into a link, and what of one from a link is kept. */

import { say } from "../../say";
import { forInterface } from "../notebook-format";

type Fields = Record<string, unknown>;

interface Cell extends Fields {
  metadata: Fields;
  outputs?: { data?: Fields; metadata?: Fields }[];
}

export interface Notebook {
  metadata: Fields;
  cells: Cell[];
}

/** In the metadata of a notebook that came from a link, under `MARK`. */
export interface Mark {
  /** Of the notebook as it came, by which the same link finds the user's copy again. */
  checksum: string;
  /** Set once the user has allowed it pictures from other sites. */
  pictures?: true;
}

export const MARK = "borch_link";
/** More would hang the page, and again each time that the Lab restores its tabs. */
const MOST_CELLS = 5000;
/** Jupyter would draw a Vega chart of an untrusted cell, and fetch what it names. */
const STATIC_TYPE = /^(text\/(plain|html|markdown|latex)|image\/.*|application\/json)$/;

export const markOf = (notebook: Partial<Notebook> | null): Mark | undefined =>
  notebook?.metadata?.[MARK] as Mark | undefined;

const only = (types: RegExp, bundle: Fields = {}): Fields =>
  Object.fromEntries(Object.entries(bundle).filter(([type]) => types.test(type)));

/** Jupyter copies JSON by assignment, so what is under this key would become fields of its parent, past any filter. */
const withoutPrototypes = (json: object): unknown =>
  JSON.parse(JSON.stringify(json, (key, value) => (key === "__proto__" ? undefined : value)));

function checked(json: unknown): Notebook {
  try {
    return withoutPrototypes(forInterface(json)) as Notebook;
  } catch (error) {
    throw new Error(say("The link's file is not a notebook: {cause}.", { cause: (error as Error).message }));
  }
}

/**
 * With no server to check a signature, Jupyter takes a cell's own word that it is `trusted`, and then runs the scripts
 * in its outputs. Widgets' state holds outputs too.
 */
export function untrusted(json: unknown): Notebook {
  const { metadata: given, cells, ...format } = checked(json);
  if (cells.length > MOST_CELLS)
    throw new Error(
      say("The notebook has more than {limit} cells, which is the most that a link opens.", {
        limit: MOST_CELLS,
      }),
    );
  const { widgets: _widgets, [MARK]: _mark, ...metadata } = given;
  for (const cell of cells) {
    delete cell.metadata.trusted;
    for (const output of cell.outputs?.filter(({ data }) => data) ?? []) {
      output.data = only(STATIC_TYPE, output.data);
      output.metadata = only(/^image\//, output.metadata);
    }
  }
  return { ...format, metadata, cells };
}

/** Outputs would make a link many times as long, and may show the sender's data. Attached pictures are part of the text. */
export function forSending(json: unknown): Notebook {
  const notebook = untrusted(json);
  for (const cell of notebook.cells) {
    delete cell.id;
    delete cell.metadata.execution;
    if (cell.outputs) Object.assign(cell, { outputs: [], execution_count: null });
  }
  return notebook;
}
