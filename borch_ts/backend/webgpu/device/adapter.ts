/** Which adapter to ask for, and what kind the browser gave. It imports nothing, so that a page can ask the same. */

export const ADAPTER_WANTED: GPURequestAdapterOptions = { powerPreference: "high-performance" };

export const adapterName = ({ vendor, architecture, description }: GPUAdapterInfo): string =>
  description || `${vendor} ${architecture}`.trim() || "unnamed adapter";

export const isSoftware = (info: GPUAdapterInfo): boolean =>
  info.isFallbackAdapter || /swiftshader|llvmpipe|lavapipe|basic render/i.test(adapterName(info));
