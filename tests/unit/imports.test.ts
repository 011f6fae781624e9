import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { test } from "node:test";

/** From the top down. A file may import values from its own layer and from those below it. */
const LAYERS = [
  ["index"],
  ["bridge", "nn", "optim", "tokenizers"],
  ["ops"],
  ["dispatch"],
  ["tensor", "autograd", "replay"],
  ["task", "lifetime", "generator", "profiler"],
  ["schedule", "backend"],
  ["dtype", "shape"],
  ["errors", "warnings", "trace"],
];

const files = readdirSync("borch_ts", { recursive: true, encoding: "utf8" }).filter((file) =>
  file.endsWith(".ts"),
);

/** Imports of types leave nothing in the bundle, and so are free. */
function importsOf(file: string): string[] {
  const statements = /^(?:import|export) (?!type )(?:[^;"]* from )?"(\.[^"]*)";/gm;
  return [...readFileSync(`borch_ts/${file}`, "utf8").matchAll(statements)].map(([, relative]) => {
    const path = posix.join(posix.dirname(file), relative);
    return files.includes(`${path}.ts`) ? `${path}.ts` : posix.join(path, "index.ts");
  });
}

type Graph = Map<string, string[]>;
const runtime: Graph = new Map(files.map((file) => [file, importsOf(file)]));

function cyclesIn(graph: Graph): string[] {
  const [seen, cycles] = [new Set<string>(), [] as string[]];
  const visit = (file: string, path: string[]): void => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" > "));
    if (seen.has(file)) return;
    seen.add(file);
    for (const imported of graph.get(file) ?? []) visit(imported, [...path, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

function depthOf(file: string): number {
  const depth = LAYERS.findIndex((layer) => layer.includes(file.split(/[/.]/)[0]));
  assert.ok(depth >= 0, `${file} belongs to no layer`);
  return depth;
}

const upwardIn = (graph: Graph): string[] =>
  [...graph].flatMap(([file, imports]) =>
    imports
      .filter((imported) => depthOf(imported) < depthOf(file))
      .map((imported) => `${file} > ${imported}`),
  );

test("no values are imported in a cycle", () => {
  assert.deepEqual(cyclesIn(runtime), []);
});

test("values are imported down the layers, and never up", () => {
  assert.deepEqual(upwardIn(runtime), []);
});

test("both checks notice a file at the bottom that imports the top", () => {
  const broken = new Map([...runtime, ["errors.ts", ["index.ts"]]]);
  assert.notDeepEqual(cyclesIn(broken), []);
  assert.ok(upwardIn(broken).includes("errors.ts > index.ts"));
});
