/** Where a match lies in a file's own text. */
export interface Span {
  start: number;
  end: number;
}

/** A text with some pieces left out, which knows where each of its characters came from. */
export class View {
  readonly text: string;
  /** For each piece left out: where it was in the view, and how much has been left out up to its end. */
  private readonly gaps: { at: number; total: number }[] = [];

  constructor(
    private readonly source: string,
    leftOut: RegExp,
  ) {
    let total = 0;
    this.text = source.replace(leftOut, (piece: string, offset: number) => {
      this.gaps.push({ at: offset - total, total: (total += piece.length) });
      return '';
    });
  }

  private sourceIndex(index: number): number {
    let [low, high] = [0, this.gaps.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.gaps[middle]?.at ?? 0) <= index) low = middle + 1;
      else high = middle;
    }
    return index + (this.gaps[low - 1]?.total ?? 0);
  }

  /** What was left out at either end lies outside the span, but a CRLF is never split. */
  spanOf(index: number, length: number): Span {
    const start = this.sourceIndex(index);
    return {
      start: start > 0 && this.source.startsWith('\r\n', start - 1) ? start - 1 : start,
      end: this.sourceIndex(index + length - 1) + 1,
    };
  }
}
