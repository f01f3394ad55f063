import * as z from 'zod';

export const INEXACT_ID = 'is a number too large for JSON to keep its digits; put it in quotes';

/** A whole number that may have been rounded when it was read. */
export const isInexact = (value: unknown): boolean =>
  typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** A platform's id, which programs also send as a number. Rounded, it would be someone else's. */
export const idText = (maxChars: number) =>
  z.preprocess(
    (value: string | number) => (Number.isSafeInteger(value) ? String(value) : value),
    z
      .string({ error: ({ input }) => (isInexact(input) ? INEXACT_ID : undefined) })
      .min(1)
      .max(maxChars),
  );
