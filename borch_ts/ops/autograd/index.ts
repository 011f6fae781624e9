export * from "./custom";
export * from "./gradients";
export * from "./graph";
export * from "./packing";
