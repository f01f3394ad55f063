import { createHash } from 'node:crypto';

/** Draws that follow from a seed alone. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: string) {}

  /** A whole number; both ends are included. */
  between(min: number, max: number): number {
    const drawn = createHash('sha256').update(`${this.seed} ${this.draws++}`).digest().readUInt32BE();
    return min + (drawn % (max - min + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
