export * from "./colour";
export * from "./draws";
export * from "./grid";
export * from "./resample";
