/**
 * What a Jupyter server does to a notebook's JSON before the interface sees it.
 *
 * Editors write notebooks that break the schema, so what is missing is filled in. Only what would lose a
 * cell's content at the next save is refused, and the builder's `notebooks.py` refuses the same.
 */

import { JSONExt, type ReadonlyJSONValue } from "@lumino/coreutils";
import { say } from "../say";
import { KERNEL_SPEC, LANGUAGE_INFO } from "./language";

type Fields = Record<string, unknown>;

/** In these types a list is the value itself. */
const JSON_TYPE = /^application\/(.*\+)?json$/;
const CELL_ID = /^[\w-]{1,64}$/;
/** VS Code writes `plaintext` for a notebook that has had no kernel. */
const PYTHON_OR_NONE = /python|pyspark|^(plaintext|text|unknown)$/i;
const FORMAT_3_TYPES = {
  text: "text/plain",
  html: "text/html",
  latex: "text/latex",
  svg: "image/svg+xml",
  png: "image/png",
  jpeg: "image/jpeg",
  json: "application/json",
  javascript: "application/javascript",
};

const isFields = (value: unknown): value is Fields => value instanceof Object && !Array.isArray(value);
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
/** Files hold long texts as lists of lines, which the interface would show with commas between them. */
const joined = (value: unknown): unknown =>
  Array.isArray(value) && value.every((line) => typeof line === "string") ? value.join("") : value;

/** A null stands for a missing field. */
function fieldsOf(value: unknown, change = (item: unknown, _key: string): unknown => item): Fields {
  const present = Object.entries(isFields(value) ? value : {}).filter(([, item]) => item !== null);
  return Object.fromEntries(present.map(([key, item]) => [key, change(item, key)]));
}

const bundleOf = (value: unknown): Fields =>
  fieldsOf(value, (item, type) => (JSON_TYPE.test(type) ? item : joined(item)));

function outputFromFormat3(output: Fields): Fields {
  const { output_type, stream, text, prompt_number } = output;
  if (output_type === "stream") return { output_type, name: stream, text };
  if (output_type === "pyerr") return { ...output, output_type: "error" };
  const data: Fields = {};
  for (const [short, type] of Object.entries(FORMAT_3_TYPES)) {
    const value = output[short] ?? output[type];
    if (value) data[type] = short === "json" ? JSON.parse(String(joined(value))) : value;
  }
  return output_type === "pyout"
    ? { output_type: "execute_result", execution_count: prompt_number, data }
    : { output_type, data };
}

function cellFromFormat3(old: unknown): Fields {
  const { input, prompt_number, collapsed, language: _, level = 1, ...cell } = fieldsOf(old);
  if (cell.cell_type === "heading")
    return { ...cell, cell_type: "markdown", source: `${"#".repeat(Number(level))} ${joined(cell.source)}` };
  if (cell.cell_type !== "code") return cell;
  return {
    ...cell,
    source: input,
    execution_count: prompt_number,
    metadata: { ...fieldsOf(cell.metadata), collapsed },
    outputs: listOf(cell.outputs).map((output) => outputFromFormat3(fieldsOf(output))),
  };
}

function outputOf(given: Fields): Fields {
  const output = fieldsOf(given);
  const shown = { data: bundleOf(output.data), metadata: output.metadata ?? {} };
  switch (output.output_type) {
    case "stream":
      return { name: "stdout", ...output, text: String(joined(output.text ?? "")) };
    case "error":
      return { ename: "", evalue: "", ...output, traceback: [output.traceback ?? []].flat() };
    case "execute_result":
      return { execution_count: null, ...output, ...shown };
    case "display_data":
    case "update_display_data":
      return { ...output, ...shown };
    default:
      return given;
  }
}

function cellOf(given: unknown, number: number, takenIds: Set<string>): Fields {
  const { id, source = "", outputs = [], attachments, metadata, ...cell } = fieldsOf(given);
  if (typeof cell.cell_type !== "string") throw new Error(say("cell {number} has no cell_type", { number }));
  if (typeof joined(source) !== "string")
    throw new Error(say("the source of cell {number} is not text", { number }));
  if (!Array.isArray(outputs) || !outputs.every(isFields))
    throw new Error(say("the outputs of cell {number} are not a list of outputs", { number }));
  // The interface makes up the ids that are left out.
  if (typeof id === "string" && CELL_ID.test(id) && !takenIds.has(id)) {
    takenIds.add(id);
    cell.id = id;
  }
  if (attachments) cell.attachments = fieldsOf(attachments, bundleOf);
  if (cell.cell_type === "code") {
    cell.execution_count ??= null;
    cell.outputs = outputs.map(outputOf);
  }
  return { ...cell, source: joined(source), metadata: fieldsOf(metadata) };
}

/** A Python notebook is given our kernel, so that opening it asks no question and is no edit. */
function metadataOf(given: unknown): Fields {
  const { orig_nbformat: _major, orig_nbformat_minor: _minor, ...metadata } = fieldsOf(given);
  const language = fieldsOf(metadata.kernelspec).language || fieldsOf(metadata.language_info).name;
  const isPython = !language || PYTHON_OR_NONE.test(String(language));
  return isPython ? { ...metadata, kernelspec: KERNEL_SPEC, language_info: LANGUAGE_INFO } : metadata;
}

export function forInterface(json: unknown): object {
  const { nbformat = 4, nbformat_minor = 4, metadata, worksheets, cells } = fieldsOf(json);
  const version = Number(nbformat);
  if (version !== 3 && version !== 4)
    throw new Error(
      say("its format is {format}, and only 3 and 4 can be read", { format: String(nbformat) }),
    );
  // Anything else would open as an empty notebook, and be overwritten at the next save.
  if (!Array.isArray(version === 3 ? worksheets : cells)) throw new Error(say("it has no list of cells"));
  const oldCells = listOf(worksheets).flatMap((sheet) => listOf(fieldsOf(sheet).cells));
  const takenIds = new Set<string>();
  return {
    nbformat: 4,
    nbformat_minor: Number(nbformat_minor) || 0,
    metadata: metadataOf(metadata),
    cells: (version === 3 ? oldCells.map(cellFromFormat3) : listOf(cells)).map((cell, index) =>
      cellOf(cell, index + 1, takenIds),
    ),
  };
}

/** Whether two notebooks differ only in what the interface adds by itself when it opens one. */
export function areAlike(first: unknown, second: unknown): boolean {
  const [a, b] = [first, second].map((json) => {
    const { metadata, cells } = forInterface(json) as { metadata: Fields; cells: Fields[] };
    const plain = cells.map(({ id: _id, metadata: given, attachments = {}, ...cell }) => {
      const { trusted: _trusted, ...metadata } = fieldsOf(given);
      return { ...cell, metadata, attachments };
    });
    return { metadata, cells: plain } as ReadonlyJSONValue;
  });
  return JSONExt.deepEqual(a, b);
}
