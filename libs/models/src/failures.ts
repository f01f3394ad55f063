export interface ModelFailure {
  kind: 'transient' | 'permanent' | 'overflow' | 'aborted';
  /** The cause and the next step, with no secret in it. */
  reason: string;
  /** The server may have worked on the request, and will charge for it. */
  billed: boolean;
  retryAfterMs?: number;
  /** The limit that an overflow error named. */
  contextWindow?: number;
}

const MAX_TRIES = 6;
/** A server that says when to come back is given more chances. */
const MAX_TRIES_WHEN_TOLD = 12;
export const MAX_RETRY_AFTER_MS = 15 * 60_000;
const FIRST_DELAY_MS = 500;

/** How long to wait after so many failures in a row; null to give up. */
export function retryDelayMs({ retryAfterMs }: ModelFailure, failures: number): number | null {
  if (retryAfterMs !== undefined) return failures < MAX_TRIES_WHEN_TOLD ? retryAfterMs : null;
  return failures < MAX_TRIES ? FIRST_DELAY_MS * 2 ** (failures - 1) * (0.75 + Math.random() / 2) : null;
}
