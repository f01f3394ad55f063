import { recordKind, type Change } from '@convoke/bus';
import { clipMiddle, type Agent, type Run } from '@convoke/contracts';
import { z } from 'zod';
import { topActor } from '../actors/actors';

/** Room for an agent's explanation and the evidence against it. */
export const MAX_REASON_CHARS = 8000;
const MAX_EXPLANATION_CHARS = 3000;
const MAX_EVIDENCE_CHARS = 4500;

interface Rejection {
  agent: Agent;
  /** It has no tools of its own to mend things with. */
  delegates: boolean;
  attempts: number;
  /** Its own words on the result. */
  said: string;
  evidence: string;
}

/** What an agent is told of a result that was not accepted or, after its last attempt, why it has failed. */
export function explainRejection({ agent, delegates, attempts, said, evidence }: Rejection) {
  const { name, max_attempts: allowed } = agent;
  if (attempts >= allowed) {
    const lines = [
      `not accepted after ${attempts} of ${allowed} attempts.`,
      `${name} says: ${clipMiddle(said, MAX_EXPLANATION_CHARS)}`,
      clipMiddle(evidence, MAX_EVIDENCE_CHARS),
    ];
    return { isFinal: true, text: lines.join('\n') };
  }
  const lines = [
    `Your result was not accepted (attempt ${attempts} of ${allowed}).`,
    evidence,
    `${delegates ? 'Have a teammate mend this' : 'Mend this with your tools'}, then reply again. If it cannot be mended, say why.`,
  ];
  return { isFinal: false, text: lines.join('\n') };
}

/** How many of the top agent's answers have failed its check. A retry counts anew. */
const failedAnswers = recordKind('failed-answers', { owner: topActor, schema: () => z.number() });

/** A task counts its own attempts. Returns the count. */
export async function countFailedAnswer(change: Change, run: Run): Promise<number> {
  const ref = failedAnswers(run.id, run.retried?.at);
  const attempts = ((await change.get(ref)) ?? 0) + 1;
  change.put(ref, attempts);
  return attempts;
}
