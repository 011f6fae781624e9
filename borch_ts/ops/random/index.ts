export * from "./continuous";
export * from "./discrete";
export * from "./dropout";
export * from "./poisson";
export * from "./samplers";
export * from "./state";
