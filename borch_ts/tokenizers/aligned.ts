/** Text that remembers which character of the input each part of it came from. */

export type Span = [start: number, end: number];
/** A character, and how it changes the length: 1 if it is new, and -n if it also stands for the next n. */
export type Change = [character: string, growth: number];

export class Aligned {
  /**
   * `sources` has, for each UTF-16 unit, the index of a code point of the input. What was put in front of
   * everything has no width, and is marked by the complement of its position.
   */
  constructor(
    readonly text: string,
    private readonly sources: number[],
    /** Where this piece began in the input, before any of it was removed. */
    readonly origin: number,
  ) {}

  static of(text: string): Aligned {
    const sources: number[] = [];
    for (let unit = 0, point = 0; unit < text.length; unit++) {
      sources.push(point);
      if ((text.charCodeAt(unit) & 0xfc00) !== 0xd800) point++;
    }
    return new Aligned(text, sources, 0);
  }

  startOf(unit: number): number {
    const source = this.sources[unit];
    return source < 0 ? ~source : source;
  }

  endOf(unit: number): number {
    const source = this.sources[unit];
    return source < 0 ? ~source : source + 1;
  }

  slice(start: number, end: number): Aligned {
    return new Aligned(this.text.slice(start, end), this.sources.slice(start, end), this.startOf(start));
  }

  prepend(prefix: string): Aligned {
    if (!this.text) return this;
    const added = new Array<number>(prefix.length).fill(this.sources[0]);
    return new Aligned(prefix + this.text, added.concat(this.sources), this.origin);
  }

  /** What replaces a span comes from the span's last character. */
  replace(spans: Span[], content: (old: string) => string): Aligned {
    if (!spans.length) return this;
    const sources: number[] = [];
    let text = "";
    let done = 0;
    for (const [start, end] of spans) {
      const replacement = content(this.text.slice(start, end));
      text += this.text.slice(done, start) + replacement;
      for (let unit = done; unit < start; unit++) sources.push(this.sources[unit]);
      while (sources.length < text.length) sources.push(this.sourceBefore(end));
      done = end;
    }
    return new Aligned(text + this.text.slice(done), sources.concat(this.sources.slice(done)), this.origin);
  }

  /** Each character that is not new takes the source of the next old one, whichever that is. */
  rewrite(changes: Change[]): Aligned {
    const sources: number[] = [];
    let text = "";
    let unit = 0;
    for (const [character, growth] of changes) {
      text += character;
      while (sources.length < text.length) {
        sources.push(growth > 0 ? this.sourceBefore(unit) : this.sources[unit]);
      }
      for (let taken = growth; taken <= 0; taken++)
        unit += (this.text.codePointAt(unit) ?? 0) > 0xffff ? 2 : 1;
    }
    return new Aligned(text, sources, this.origin);
  }

  private sourceBefore(unit: number): number {
    return unit ? this.sources[unit - 1] : ~this.origin;
  }
}
