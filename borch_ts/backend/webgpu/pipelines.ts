/** Compiles each shader once: when a kernel needs it, or in the background before that. */

import { type Binding, declarations, type Spec } from "./declarations";
import { activeGpu } from "./device/gpu";
import type { Pipeline } from "./device/stream";
import { withFunctions } from "./wgsl/functions";

const layouts = new Map<string, GPUBindGroupLayout>();

function layoutFor(key: string): GPUBindGroupLayout {
  const buffers: GPUBufferBindingLayout[] = [{ type: "uniform", hasDynamicOffset: true }];
  for (const access of key) buffers.push({ type: access === "r" ? "read-only-storage" : "storage" });
  const entries = buffers.map((buffer, binding) => ({ binding, buffer, visibility: GPUShaderStage.COMPUTE }));
  const layout = layouts.get(key) ?? activeGpu().device.createBindGroupLayout({ entries });
  layouts.set(key, layout);
  return layout;
}

const layoutKeyOf = ({ writable, reportsFaults }: Binding): string =>
  writable.map((is) => (is ? "w" : "r")).join("") + (reportsFaults ? "f" : "");

/** WGSL's extensions, and how a shader shows that it needs each. */
const EXTENSIONS = [
  ["subgroups", /@builtin\(subgroup/],
  ["f16", /<f16>/],
] as const;

/** The tuner's shaders are counted apart from those that a program's own sizes call for. */
type Count = "pipelines" | "tuner_pipelines";

/** The failure of one that is compiled `ahead` goes unnoticed until a kernel needs it. */
function compile(spec: Spec, binding: Binding, ahead: boolean, count: Count): Pipeline {
  const { device, stream } = activeGpu();
  const body = withFunctions(`${declarations(spec, binding)}\n${spec.source()}`);
  const enabled = EXTENSIONS.filter(([, use]) => use.test(body)).map(([name]) => `enable ${name};\n`);
  const code = enabled.join("") + body;
  const layoutKey = layoutKeyOf(binding);
  const layout = layoutFor(layoutKey);
  const create = () =>
    device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code, label: spec.name }) },
    });
  const pipeline = (ahead ? stream.faults.apart(create) : create()).then(
    (ready) => {
      kernel.pipeline = ready;
    },
    (error) => {
      kernel.failure = error.message;
    },
  );
  const kernel: Pipeline = {
    name: spec.name,
    code,
    pipeline,
    failure: null,
    layout,
    layoutId: [...layouts.keys()].indexOf(layoutKey),
    reportsFaults: binding.reportsFaults,
  };
  stream.counts[count]++;
  return kernel;
}

const pipelines = new Map<string, Pipeline>();
const askedFor = new Set<string>();
const awaited = new Set<Pipeline>();

/** Whether a dispatch is waiting for its shader, and would wait longer if others were compiled beside it. */
export const isCompiling = (): boolean => awaited.size > 0;

/** The WGSL of every kernel compiled so far, oldest first. */
export const shaders = (): { name: string; code: string }[] =>
  [...pipelines.values()].map(({ name, code }) => ({ name, code }));

/** A kernel with its tensors bound in one way. `family` tells apart all else that its WGSL depends on. */
export class Shader {
  private readonly key: string;

  constructor(
    family: string,
    private readonly spec: Spec,
    private readonly binding: Binding,
  ) {
    this.key = `${family} ${binding.bindingOf}${layoutKeyOf(binding)}`;
  }

  /** Whether a dispatch would not have to wait. */
  get isCompiled(): boolean {
    const known = pipelines.get(this.key);
    return known !== undefined && !(known.pipeline instanceof Promise);
  }

  /** Whether some dispatch has already needed it. It may still be compiling. */
  get isAskedFor(): boolean {
    return askedFor.has(this.key);
  }

  /** For a dispatch. It starts to compile if it has not yet. */
  pipeline(): Pipeline {
    const kernel = this.started(false, "pipelines");
    if (!this.isAskedFor && kernel.pipeline instanceof Promise) {
      awaited.add(kernel);
      void kernel.pipeline.then(() => awaited.delete(kernel));
    }
    askedFor.add(this.key);
    return kernel;
  }

  /** Answers whether it compiled. */
  async compileAhead(count: Count = "pipelines"): Promise<boolean> {
    await this.started(true, count).pipeline;
    return this.isCompiled;
  }

  private started(ahead: boolean, count: Count): Pipeline {
    const pipeline = pipelines.get(this.key) ?? compile(this.spec, this.binding, ahead, count);
    pipelines.set(this.key, pipeline);
    return pipeline;
  }
}
