/** Commands that wait their turn behind one that cannot run yet, while the caller runs on. */

/** Returns null when it is done, or else what to wait for before it is called again. That never rejects. */
export type Command = () => Promise<unknown> | null;

export class Backlog {
  private commands: Command[] = [];
  /** Settles once the first command has had its next try, and those behind it theirs. */
  progress: Promise<void> | null = null;

  constructor(private readonly onError: (error: unknown) => void) {}

  run(command: Command): void {
    this.commands.push(command);
    if (!this.progress) this.drain();
  }

  private drain(): void {
    this.progress = null;
    let done = 0;
    for (; done < this.commands.length; done++) {
      const obstacle = this.attempt(this.commands[done]);
      if (!obstacle) continue;
      this.progress = obstacle.then(() => this.drain());
      break;
    }
    this.commands = this.commands.slice(done);
  }

  /** Whoever gave the command may be long gone, and the commands behind it must still run. */
  private attempt(command: Command): Promise<unknown> | null {
    try {
      return command();
    } catch (error) {
      this.onError(error);
      return null;
    }
  }
}
