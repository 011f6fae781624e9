export * from "./clipping";
export * from "./step";
