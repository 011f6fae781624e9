export * from "./codec";
export * from "./colour";
export * from "./resample";
export * from "./warp";
