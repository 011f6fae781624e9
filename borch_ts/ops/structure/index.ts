export * from "./copy";
export * from "./creation";
export * from "./indexing";
export * from "./inspection";
export * from "./join";
export * from "./lookup";
export * from "./view";
