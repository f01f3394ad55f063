import { takeUndeclaredWrites } from '@convoke/testing';
import { afterAll, afterEach, beforeAll } from '@jest/globals';

const steps: (() => unknown)[] = [];

/** Has `step` run when the test ends, the latest first. */
export const atEnd = (step: () => unknown): void => void steps.push(step);

/** Opens something once for all the tests of a file. What it hands to `atEnd` runs after the last of them. */
export function forAllTests(open: () => Promise<void>): void {
  const own: typeof steps = [];
  beforeAll(() => open().finally(() => own.push(...steps.splice(0))));
  afterAll(() => cleanUp(own));
}

afterEach(() => cleanUp(steps));

async function cleanUp(due: typeof steps): Promise<void> {
  const failures: unknown[] = [];
  for (const step of due.splice(0).reverse())
    await Promise.resolve()
      .then(step)
      .catch((error: unknown) => failures.push(error));
  const undeclared = takeUndeclaredWrites();
  if (undeclared)
    throw new Error(`A service made a write that its record's declaration does not allow:\n${undeclared}`);
  if (failures.length > 0) throw failures[0];
}
