/** A seeded walk through calls on a few small tensors, in which the same call meets ever other circumstances. */

import {
  dispose,
  keepAlive,
  manualSeed,
  memory,
  noGrad,
  Tensor,
  tensor,
  tidy,
  torch,
} from "../../../borch_ts";
import { nodesBelow } from "../../../borch_ts/autograd/node";
import { Slice } from "../../../borch_ts/dispatch/values";
import * as ops from "../../../borch_ts/ops";

type Move = (a: Tensor, b: Tensor, n: number) => unknown;

function inMode<T>(swap: (value: T) => T, value: T, body: () => unknown): unknown {
  const before = swap(value);
  try {
    return body();
  } finally {
    swap(before);
  }
}

const VALUES: Move[] = [
  (a, b) => a.mul(b),
  (a, b) => a.add(b),
  (a, _, n) => a.mul([2, -2, 0, -0][n]),
  (a, _, n) => a.add([0.5, -0.5, 1, true][n]),
  (a) => a.tanh(),
  (a) => a.clone(),
  (a, b) => a.matmul(b),
  (a, b) => torch.linear(a, b),
  (a, b) => a.mul(b.sum()),
  (a, b) => torch.cat([a, b, a]).narrow(0, 1, a.shape[0]),
  (a) => a.t().reshape([-1]).view(a.shape),
  (a) => torch.layerNorm(a, [a.shape[1]]),
  (a, b) =>
    torch.batchNorm(a, null, null, b.detach().select(0, 0), b.detach().select(0, 1), true, 0.1, 1, false),
  (a, b, n) => a.mul(torch.crossEntropy(b, tensor(Array(b.shape[0]).fill(n), "int64"))),
  (a) => torch.dropout(a, 0.5, true),
  (a) => a.contiguous(),
];
const VIEWS: Move[] = [
  (a) => a.t(),
  (a) => a.view(a.shape),
  (a) => a.detach(),
  (a) => ops.data(a),
  (a, _, n) => ops.index(a, [n % 2]).expand(a.shape),
  (a, _, n) => a.chunk(2)[n % 2].expand(a.shape),
  (a) => a.split(9)[0],
];
const WRITES: Move[] = [
  (a) => a.mul_(0.5),
  (a, b) => a.add_(b),
  (a, b) => a.mul_(b),
  (a) => a.relu_(),
  (a) => a.tanh_(),
  (a, b) => a.copy_(b),
  (a, b) => ops.assign(a, [new Slice(1)], b.sum()),
  (a) => a.t_(),
];
const CHANGES: Move[] = [
  (a, _, n) => a.requiresGrad_(n > 0),
  (a, b) => ops.setData(a, b),
  (a) => a.retainGrad(),
  (a) => ops.setGrad(a, null),
  (a) => a.detach_(),
];
const PASSES: Move[] = [
  (a) => a.sum().backward(),
  (a, b) => a.mul(b).sum().backward(null, true),
  (a, b) => a.backward(b.detach(), true),
  (a, b) => a.sum().backward(null, true, false, b),
];
const MOVES = [VALUES, VALUES, VALUES, VIEWS, VIEWS, WRITES, WRITES, CHANGES, PASSES, PASSES];

/** All that a user could find out about the tensors. Objects are named by the order in which they turn up. */
function describe(tensors: Tensor[], withValues: boolean): unknown {
  const seen: unknown[] = [null];
  const name = (object: unknown) => (seen.includes(object) ? seen.indexOf(object) : seen.push(object) - 1);
  const facts = (own: Tensor): unknown => [
    [own, own.storage, own.version, own.base].map(name),
    [own.dtype, own.shape, own.strides, own.offset, own.refs, own.storage.refs, own.storage.gpuValid],
    [own.version.writes, own.historyVersion, own.standing],
    withValues
      ? Array.from(own.storage.host() as Float32Array, (value) => (Object.is(value, -0) ? "-0" : value))
      : null,
    own.grad && facts(own.grad),
  ];
  const graph = nodesBelow(tensors.filter(({ standing }) => standing >= 0 && standing % 2 === 1)).map(
    (node) => [
      [name(node), node.name, node.singleUse, node.spent, node.outputs],
      node.edges.map((edge) => edge && [name(edge.node), edge.index]),
      node.saved.map(
        (saved) => saved.hasValues && [name(saved.storage), saved.isAsSaved, name(saved.edge?.node)],
      ),
    ],
  );
  return [tensors.map(facts), graph];
}

function sequence(seed: number): (count: number) => number {
  let state = Math.imul(seed, 0x9e3779b1);
  return (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 12) % count;
  };
}

/** Seeds come in runs of this many. The first two take the same walk, and each of the others strays from it. */
const RUN = 10;

/** One line for each move: its error if any, and how everything stands after it. */
export function walk(seed: number, size: number, withValues: boolean): string[] {
  const [usual, stray] = [sequence(Math.floor(seed / RUN)), sequence(-seed)];
  manualSeed(seed);
  const start = memory() as { bytes: number };
  const fresh = (i: number) => keepAlive(tidy(() => torch.randn([size, size]).requiresGrad_(i < 2)));
  const tensors = [0, 1, 2, 3].map(fresh);
  const lines: string[] = [];
  for (let turn = 0; turn < 20; turn++) {
    const strays = seed % RUN > 1 && stray(8) === 0;
    const below = strays ? stray : usual;
    const pick = <T>(items: T[]): T => items[below(items.length)];
    const move = pick(pick(strays ? [WRITES, CHANGES, PASSES] : MOVES));
    const [a, b, n, mode] = [pick(tensors), pick(tensors), below(4), below(16)];
    const call = () => move(a, b, n);
    let error = "";
    try {
      tidy(() => {
        const result =
          mode > 2 ? call() : mode > 0 ? noGrad(call) : inMode(ops.swapInferenceMode, true, call);
        if (result instanceof Tensor && !tensors.includes(result)) tensors.push(keepAlive(result));
      });
    } catch (thrown) {
      error = String(thrown);
    }
    if (tensors.length > 6) dispose(tensors.splice(below(6), 1)[0]);
    const held = (memory() as { bytes: number }).bytes - start.bytes;
    lines.push(JSON.stringify([String(move), n, mode, error, held, describe(tensors, withValues)]));
  }
  tensors.forEach(dispose);
  return lines;
}
