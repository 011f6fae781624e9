export * from "./autograd";
export * from "./clipping";
export * from "./custom";
export * from "./graph";
export * from "./session";
export * from "./sharing";
export * from "./storage";
export * from "./transfer";
