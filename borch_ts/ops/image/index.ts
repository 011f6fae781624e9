export * from "./colour";
export * from "./draws";
export * from "./enhance";
export * from "./grid";
export * from "./resample";
