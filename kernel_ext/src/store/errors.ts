const REASONS = {
  ENOENT: "there is no such file or folder",
  EEXIST: "a file or folder has that name already",
  ENOTDIR: "a file stands where a folder should",
  EISDIR: "it is a folder",
  ENOTEMPTY: "the folder is not empty",
  EINVAL: "a folder cannot move into itself",
  ENAMETOOLONG: "a name is longer than 255 bytes",
  ESTALE: "it was removed while it was open",
  ENOSPC:
    "this site's storage quota is full. Download and delete files that you do not need, then save again.",
};

/** What a disk would answer too, under the name of its errno. */
export class DiskError extends Error {
  constructor(readonly code: keyof typeof REASONS) {
    super(REASONS[code]);
  }
}

export const hasCode = (error: unknown, code: DiskError["code"]): boolean =>
  error instanceof DiskError && error.code === code;
