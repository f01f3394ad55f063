import type { TroubleKind } from '@convoke/contracts';
import { setbackOf, troubleOfStatus } from '../remote/troubles';

/** Whether an HTTP server's failure can pass. The client wraps what it met, so this follows the causes. */
export function troubleIn(error: unknown): TroubleKind | undefined {
  if (typeof error !== 'object' || error === null) return undefined;
  const { name, status, cause } = error as Error & { status?: unknown };
  if (typeof status === 'number') return troubleOfStatus(status);
  if (name === 'UnauthorizedError') return 'key';
  return name === 'TypeError' ? setbackOf(error)?.kind : troubleIn(cause);
}
