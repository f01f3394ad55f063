import { appendFile } from 'node:fs/promises';
import { checkWrites, UndeclaredWrite, type BusOptions } from '@convoke/bus';
import type { ServiceName } from '@convoke/contracts';

type Derive = NonNullable<BusOptions['derive']>;

/**
 * Tests set CONVOKE_CHECK_WRITES to a file. A commit that a record's declaration does not allow is then refused, and
 * noted there, so that the test fails even if a retry or a `catch` hides the error.
 */
export function withCheckedWrites(derive: Derive, service: ServiceName, env: NodeJS.ProcessEnv): Derive {
  const report = env.CONVOKE_CHECK_WRITES;
  if (!report) return derive;
  return async (change, read) => {
    await derive(change, read);
    await checkWrites(change, service, read).catch(async (error: unknown) => {
      if (error instanceof UndeclaredWrite) await appendFile(report, `${error.message}\n`);
      throw error;
    });
  };
}
