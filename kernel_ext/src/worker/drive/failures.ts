/** What the browser refused. An errno cannot say why, and Python drops one that comes from a finalizer or a log. */

import { say } from "../../say";
import { DiskError } from "../../store/errors";
import { joined } from "../../store/paths";
import type { Id } from "../../store/schema";
import type { Store } from "../../store/store";
import type { Place } from "../../store/tree";

export class Failures {
  private readonly unstored = new Set<string>();
  private readonly explained = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly print: (text: string) => void,
  ) {}

  /** Once for each cell. */
  explain(reason: string): void {
    if (!this.explained.has(reason)) this.print(`${reason}\n`);
    this.explained.add(reason);
  }

  async watching<T>(about: Id | Place, change: Promise<T>): Promise<T> {
    try {
      return await change;
    } catch (error) {
      if (!(error instanceof DiskError) || error.code === "ENOSPC") await this.note(about, error as Error);
      throw error;
    }
  }

  /** What could not be stored since this was last asked. */
  take(): string[] {
    const messages = [...this.unstored];
    this.unstored.clear();
    this.explained.clear();
    return messages;
  }

  private async note(about: Id | Place, error: Error): Promise<void> {
    const path = await this.pathOf(about).catch(() => say("A file"));
    const message = say("{path} could not be stored in this browser: {cause}", {
      path,
      cause: error.message,
    });
    if (error instanceof DiskError && !this.unstored.has(message))
      this.store.announce({ news: [{ type: "refused", path }] });
    this.unstored.add(message);
  }

  private async pathOf(about: Id | Place): Promise<string> {
    return this.store.look(async (tree) =>
      typeof about === "number" ? tree.pathOf(about) : joined(await tree.pathOf(about.parent), about.name),
    );
  }
}
