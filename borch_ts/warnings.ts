/** Warnings that ops raise. Python turns them into `UserWarning`s; JavaScript callers see them in the console. */

import { spoil } from "./trace";

/** A driver that delivers warnings itself replaces `report`. */
export const warnings = { report: (message: string): void => console.warn(message) };

export function warn(message: string): void {
  spoil();
  warnings.report(message);
}
