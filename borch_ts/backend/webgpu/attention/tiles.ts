/** Chooses the tile for a pass. It depends on the size of a head and never on a length, which would compile anew. */

import { activeGpu } from "../device/gpu";
import { tuning } from "../tuning";
import { quadsOf, type Traits } from "./terms";
import { bytesOf, type Tile } from "./tiled";

const tile = (down: number, across: number, rows: number, columns: number, depth: number): Tile => ({
  down,
  across,
  rows,
  columns,
  depth,
});

/** For heads of up to so many quads, the tiles in order of merit. The last fits the least memory that WebGPU has. */
const TILES: [number, Tile[]][] = [
  [4, [tile(16, 4, 4, 8, 4)]],
  [8, [tile(16, 8, 4, 4, 4)]],
  [16, [tile(8, 16, 8, 4, 4), tile(16, 8, 4, 4, 4)]],
  [32, [tile(8, 16, 4, 4, 8), tile(8, 16, 4, 2, 8)]],
  [64, [tile(8, 32, 4, 2, 8), tile(4, 32, 4, 2, 4)]],
];

export function chooseTile(traits: Traits): Tile {
  if (tuning.attentionTile.length > 0) return tile(...(tuning.attentionTile as Parameters<typeof tile>));
  const quads = Math.max(quadsOf("k", traits), quadsOf("v", traits));
  const [, tiles] = TILES.find(([most]) => quads <= most) as [number, Tile[]];
  return tiles.find((candidate) => bytesOf(candidate) <= activeGpu().workgroupBytes) as Tile;
}
