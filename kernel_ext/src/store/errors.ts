import { say } from "../say";

const REASONS = {
  ENOENT: () => say("there is no such file or folder"),
  EEXIST: () => say("a file or folder has that name already"),
  ENOTDIR: () => say("a file stands where a folder should"),
  EISDIR: () => say("it is a folder"),
  ENOTEMPTY: () => say("the folder is not empty"),
  EINVAL: () => say("a folder cannot move into itself"),
  ENAMETOOLONG: () => say("a name is longer than 255 bytes"),
  ESTALE: () => say("it was removed while it was open"),
  ENOSPC: () =>
    say(
      "this site's storage quota is full. Download and delete files that you do not need, then save again.",
    ),
};

/** What a disk would answer too, under the name of its errno. */
export class DiskError extends Error {
  constructor(readonly code: keyof typeof REASONS) {
    super(REASONS[code]());
  }
}

export const hasCode = (error: unknown, code: DiskError["code"]): boolean =>
  error instanceof DiskError && error.code === code;
