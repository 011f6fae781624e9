export * from "./continuous";
