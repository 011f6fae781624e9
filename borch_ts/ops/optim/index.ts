export * from "./clearing";
export * from "./clipping";
export * from "./step";
