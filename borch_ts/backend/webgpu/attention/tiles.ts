/** Chooses the tile for a pass. It depends on the size of a head and never on a length, which would compile anew. */

import { activeGpu } from "../device/gpu";
import { tuning } from "../tuning";
import type { Pass } from "./terms";
import { bytesOf, type Tile } from "./tiled";

type Fields = [down: number, across: number, rows: number, columns: number, depth: number, stride: number];

const tile = (...[down, across, rows, columns, depth, stride]: Fields): Tile => ({
  down,
  across,
  rows,
  columns,
  depth,
  stride,
});

/** For heads of up to so many quads, the tiles in order of merit. The last fits the least memory that WebGPU has. */
const TILES: [number, Tile[]][] = [
  [4, [tile(16, 4, 4, 4, 4, 4)]],
  [8, [tile(16, 8, 4, 4, 4, 2)]],
  [16, [tile(16, 8, 4, 4, 4, 2)]],
  [32, [tile(8, 16, 4, 4, 8, 2), tile(8, 16, 4, 2, 8, 2)]],
  [64, [tile(8, 32, 4, 2, 8, 2), tile(4, 32, 4, 2, 4, 2)]],
];

/** What the backward pass takes instead if there is room. It has few workgroups, so each takes on more scores. */
const BACKWARD: Record<number, Tile[]> = {
  4: [tile(16, 4, 4, 8, 4, 2)],
  16: [tile(16, 16, 4, 4, 8, 4), tile(16, 16, 4, 4, 4, 4)],
  32: [tile(16, 16, 4, 4, 8, 2)],
};

export function chooseTile(pass: Pass, headSize: number): Tile {
  if (tuning.attentionTile.length > 0) return tile(...(tuning.attentionTile as Fields));
  const quads = Math.ceil(headSize / 4);
  const [size, usual] = TILES.find(([most]) => quads <= most) as [number, Tile[]];
  const tiles = pass !== "output" && size in BACKWARD ? [...BACKWARD[size], ...usual] : usual;
  return tiles.find((candidate) => bytesOf(candidate) <= activeGpu().workgroupBytes) as Tile;
}
