/** What a browser has and Node 20 lacks. The runner puts this before all other code. */

const constants = {
  GPUBufferUsage: { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, UNIFORM: 64, STORAGE: 128, QUERY_RESOLVE: 512 },
  GPUMapMode: { READ: 1 },
  GPUShaderStage: { COMPUTE: 4 },
};

/** Lets float16 be declared and used on the GPU. Its values on the CPU are left to the browser's tests. */
class AbsentFloat16Array {
  static readonly BYTES_PER_ELEMENT = 2;

  constructor() {
    throw new Error("this version of Node has no Float16Array");
  }
}

function withResolvers<T>(): PromiseWithResolvers<T> {
  const resolvers = {} as PromiseWithResolvers<T>;
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return resolvers;
}

Object.assign(globalThis, constants, "Float16Array" in globalThis || { Float16Array: AbsentFloat16Array });
Promise.withResolvers ??= withResolvers;
