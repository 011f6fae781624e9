/** Paths run from the root, with no slash at either end. */

export const namesOf = (path: string): string[] => path.split("/").filter(Boolean);
export const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const joined = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);
export const isUnder = (path: string, folder: string): boolean => `${path}/`.startsWith(`${folder}/`);

/** `path` with `label` before its extension, and then with a number too: 1, 2, and so on without end. */
export function* labelled(path: string, label: string, separator = " "): Generator<string, never> {
  const [, stem, extension = ""] = /^(.*?[^/])(\.[^./]*)?$/s.exec(path) as RegExpExecArray;
  for (let count = 0; ; count++) yield `${stem}${label}${count ? separator + count : ""}${extension}`;
}
