export * from "./colour";
export * from "./draws";
export * from "./resample";
