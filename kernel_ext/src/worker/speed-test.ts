/**
 * The speed test of "Why is it slow?". It gets a worker and a GPU device of its own, so it shares no tensor, mode or
 * generator with a kernel, and all that it allocates goes with the worker.
 */

import { dispose, gpuIfAny, init, keepAlive, nn, optim, scope, type Tensor, torch } from "../../../borch_ts";
import { SPEED_BATCHES, type Speeds, type SpeedTest } from "../page/speed/protocol";

/** A software adapter would take many seconds over one product of the usual size. */
const PRODUCT_SIZE = { usual: 1024, software: 256 };
const [PIXELS, HIDDEN, CLASSES] = [784, 128, 10];
/** A round is long against the clock's grain and the wait that ends it. Warming up lets shaders compile and be tuned. */
const SECONDS = { round: 0.07, warmingUp: 0.2, tooLongToRepeat: 0.5 };

const now = (): number => performance.now() / 1000;

/** The seconds that one step takes, in the median round. `run` ends by reading a number that depends on every step. */
async function secondsEach(run: (steps: number) => Promise<number>): Promise<number> {
  const time = async (steps: number): Promise<number> => {
    const began = now();
    const result = await scope(() => run(steps));
    if (!Number.isFinite(result)) throw new Error(`a result was ${result}`);
    return now() - began;
  };
  await time(1);
  const warm = now() + SECONDS.warmingUp;
  let [steps, seconds] = [1, await time(1)];
  while (seconds < SECONDS.round || now() < warm) {
    if (seconds < SECONDS.round) steps *= 2;
    seconds = await time(steps);
  }
  if (seconds > SECONDS.tooLongToRepeat) return seconds / steps;
  const [, median] = [seconds, await time(steps), await time(steps)].sort((a, b) => a - b);
  return median / steps;
}

const read = async (value: Tensor): Promise<number> => Number(await value.item());

async function productFlops(size: number): Promise<number> {
  // Rows that sum to one keep doing so, and so the chain neither overflows nor vanishes.
  const matrix = keepAlive(torch.randn([size, size]).softmax(1));
  const seconds = await secondsEach(async (steps) => {
    let product = matrix.clone();
    for (let step = 0; step < steps; step++) {
      const earlier = product;
      product = earlier.matmul(matrix);
      dispose(earlier);
    }
    return read(product.sum());
  });
  return (2 * size ** 3) / seconds;
}

async function imagesASecond(batch: number): Promise<number> {
  const model = new nn.Sequential(
    new nn.Linear(PIXELS, HIDDEN),
    new nn.ReLU(),
    new nn.Linear(HIDDEN, CLASSES),
  );
  const optimizer = new optim.SGD(model.parameters(), { lr: 0.01 });
  const images = keepAlive(torch.rand([batch, PIXELS]));
  const labels = keepAlive(torch.arange(batch).remainder(CLASSES));
  const train = async (): Promise<void> => {
    optimizer.zeroGrad();
    await torch.crossEntropy(model.call(images), labels).backward();
    await optimizer.step();
  };
  const seconds = await secondsEach(async (steps) => {
    for (let step = 0; step < steps; step++) await scope(train);
    return read(model.parameters()[0].sum());
  });
  return batch / seconds;
}

function readSeconds(): Promise<number> {
  const count = keepAlive(torch.zeros([1]));
  return secondsEach(async (steps) => {
    let last = 0;
    for (let step = 0; step < steps; step++) last = await read(count.add_(1));
    return last;
  });
}

export const speedTest: SpeedTest = {
  async measure(backend): Promise<Speeds> {
    await init({ backend });
    const productSize = gpuIfAny()?.software ? PRODUCT_SIZE.software : PRODUCT_SIZE.usual;
    return {
      productSize,
      productFlops: await productFlops(productSize),
      smallBatches: await imagesASecond(SPEED_BATCHES.small),
      largeBatches: await imagesASecond(SPEED_BATCHES.large),
      readSeconds: await readSeconds(),
    };
  },
};
