/** Warnings that ops raise. Python turns them into `UserWarning`s; JavaScript callers see them in the console. */

/** A driver that delivers warnings itself replaces `report`. */
export const warnings = { report: (message: string): void => console.warn(message) };

export const warn = (message: string): void => warnings.report(message);
