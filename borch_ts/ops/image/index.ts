export * from "./colour";
export * from "./resample";
