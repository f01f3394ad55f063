import { createHash } from 'node:crypto';
import type { Run } from '@convoke/contracts';

/**
 * An actor and a delegation outlive any one process, so their spans' ids are derived, not drawn. Steps
 * name them as parents while they work, and the manager exports them when the run ends.
 */
const derived = (run: Run, name: string) =>
  createHash('sha256').update(`${run.id} ${name}`).digest('hex').slice(0, 16);

export const actorSpanId = (run: Run, actor: string): string => derived(run, `actor ${actor}`);
export const delegationSpanId = (run: Run, task: string): string => derived(run, `task ${task}`);

/** By default, the context of the request that started the run. */
export const traceparentOf = ({ trace }: Run, spanId = trace.span_id): string =>
  `00-${trace.trace_id}-${spanId}-${trace.sampled ? '01' : '00'}`;
