import type { Actor } from '@convoke/domain/actors';
import { fingerprintOfCall } from '@convoke/domain/runs';
import type { WantedCall } from '../../tools/agent-process';

const MAX_EFFECTS = 500;

/** It is short, since the actor's record holds it. */
export const effectOf = ({ name, arguments: args }: WantedCall): string =>
  fingerprintOfCall(name, args).slice(0, 12);

/** A process that takes over is stopped from making this call again unawares. */
export function rememberEffect({ acp }: Actor, call: WantedCall): void {
  if (acp) acp.effects = [...new Set([...acp.effects, effectOf(call)])].slice(-MAX_EFFECTS);
}
