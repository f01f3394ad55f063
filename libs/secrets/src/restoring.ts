import { MASK } from './redactor';

/** Of a file with more masks than this, nobody could say which is which. */
export const MAX_MASKS = 500;
const CONTEXT_WORDS = 30;
const CONTEXT_CHARS = 1000;
const START = '^';

/** A place that is shown as the mask, with the words before it, the nearest first. */
interface Slot {
  value: string;
  context: string[];
}

function slotsOf(pieces: string[]): Slot[] {
  const slots: Slot[] = [];
  let context = [START];
  for (let index = 1; index < pieces.length; index += 2) {
    const words = pieces[index - 1]?.slice(-CONTEXT_CHARS).match(/[\p{L}\p{N}_]+/gu) ?? [];
    context = [...words.reverse(), ...context].slice(0, CONTEXT_WORDS);
    slots.push({ value: pieces[index] as string, context });
    context = [MASK, ...context];
  }
  return slots;
}

function sharedWords({ context: one }: Slot, { context: other }: Slot): number {
  const differing = one.findIndex((word, index) => word !== other[index]);
  return differing < 0 ? one.length : differing;
}

const valuesOf = (slots: Slot[]) => new Set(slots.map(({ value }) => value));

/**
 * Puts back the credentials that an agent saw masked. `original` is the file that it read, as `Redactor.split` gives it.
 * Each mask becomes the credential that followed the same words, or else the only one that is missing. One that is
 * neither is the agent's own text. Undefined if a mask could stand for either of two credentials.
 */
export function restoreMasks(written: string, original: string[]): string | undefined {
  const pieces = written.split(MASK).flatMap((piece, index) => (index === 0 ? [piece] : [MASK, piece]));
  if (Math.max(pieces.length, original.length) > 2 * MAX_MASKS + 1) return undefined;
  const [masks, slots] = [slotsOf(pieces), slotsOf(original)];
  const unused = new Set(slots);
  const open = new Set(masks);
  const scores = new Map(masks.map((mask) => [mask, slots.map((slot) => sharedWords(mask, slot))]));
  const sharing = (mask: Slot, words: number) =>
    slots.filter((_, index) => (scores.get(mask)?.[index] ?? 0) >= words);

  // The surest pairs go first, and each takes its credential out of the others' choice.
  for (let words = CONTEXT_WORDS; words > 0; words--) {
    for (const mask of open) {
      const choice = sharing(mask, words).filter((slot) => unused.has(slot));
      if (!choice[0] || valuesOf(choice).size > 1) continue;
      mask.value = choice[0].value;
      unused.delete(choice[0]);
      open.delete(mask);
    }
  }
  for (const mask of open) {
    const alike = sharing(mask, 1);
    const choice = [alike.filter((slot) => unused.has(slot)), alike, [...unused]].find(
      ({ length }) => length,
    );
    if (!choice?.[0]) continue;
    if (valuesOf(choice).size > 1) return undefined;
    mask.value = choice[0].value;
    unused.delete(choice[0]);
  }
  return pieces.map((piece, index) => (index % 2 ? masks[(index - 1) / 2]?.value : piece)).join('');
}
