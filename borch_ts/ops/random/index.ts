export * from "./continuous";
export * from "./discrete";
export * from "./dropout";
export * from "./state";
