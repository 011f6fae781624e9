/** Gathers printed text into few messages, since each one costs the page a redraw. */

import { say } from "../say";

type Send = (name: string, text: string) => void;

const FLUSH_MILLISECONDS = 60;
/** Of a cell's line allowance, this share is kept for its last lines. */
const TAIL_SHARE = 0.1;

/** A progress bar redraws its line after each `\r`; only the last drawing can ever be seen. */
function foldRedraws(text: string): string {
  return text.includes("\r") ? text.replace(/(?:\r[^\r\n]*)+(\r[^\r\n]+)/g, "$1") : text;
}

export class Output {
  mostLines = Infinity;
  private name = "stdout";
  private pending = "";
  private timer: number | null = null;
  private lines = 0;
  private tail: string[] = [];
  private omitted = 0;

  constructor(private readonly send: Send) {}

  write(name: string, text: string): void {
    if (name !== this.name) this.flush();
    this.name = name;
    this.pending += text;
    this.timer ??= self.setTimeout(() => this.flush(), FLUSH_MILLISECONDS);
  }

  flush(): void {
    if (this.timer !== null) clearTimeout(this.timer);
    // A line that an earlier flush left unfinished goes on here.
    const unfinished = this.tail.at(-1)?.endsWith("\n") === false ? this.tail.pop() : "";
    const lines = foldRedraws(unfinished + this.pending).match(/[^\n]*\n|[^\n]+/g) ?? [];
    this.timer = null;
    this.pending = "";
    const shown = lines.splice(0, Math.max(this.mostLines * (1 - TAIL_SHARE) - this.lines, 0));
    this.lines += shown.filter((line) => line.endsWith("\n")).length;
    if (shown.length > 0) this.send(this.name, shown.join(""));
    if (lines.length === 0) return;
    if (this.tail.length === 0 && !unfinished)
      this.send(
        "stderr",
        `[${say("That is a lot of output. The last lines will follow when the cell ends.")}]\n`,
      );
    this.tail = this.tail.concat(lines);
    this.omitted += this.tail.splice(0, this.tail.length - this.mostLines * TAIL_SHARE).length;
  }

  /** The allowance starts afresh: the cell has ended, or its output was cleared. */
  finish(): void {
    this.flush();
    if (this.omitted > 0)
      this.send("stderr", `[${say("{count} lines are not shown.", { count: this.omitted })}]\n`);
    if (this.tail.length > 0) this.send(this.name, this.tail.join(""));
    this.tail = [];
    this.lines = this.omitted = 0;
  }
}
