import { takeUndeclaredWrites } from '@convoke/testing';
import { afterEach } from '@jest/globals';

const steps: (() => unknown)[] = [];

/** Has `step` run when the test ends, the latest first. */
export const atEnd = (step: () => unknown): void => void steps.push(step);

afterEach(async () => {
  const failures: unknown[] = [];
  for (const step of steps.splice(0).reverse())
    await Promise.resolve()
      .then(step)
      .catch((error: unknown) => failures.push(error));
  const undeclared = takeUndeclaredWrites();
  if (undeclared)
    throw new Error(`A service made a write that its record's declaration does not allow:\n${undeclared}`);
  if (failures.length > 0) throw failures[0];
});
