import { Problem } from '@convoke/contracts';

export const unlessMissing = <T>(read: Promise<T>): Promise<T | undefined> =>
  read.catch((error: unknown) => {
    if (error instanceof Problem && error.kind === 'not_found') return undefined;
    throw error;
  });
