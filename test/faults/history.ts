import type { Approval, EventData, EventType, RunEvent, RunView } from '@convoke/contracts';

/** Each request is a job with a name of its own, which every message, call and effect for it carries. */
export const jobIn = (text: string): string => /\bjob-\d+\b/.exec(text)?.[0] ?? '';
export const answerTo = (job: string): string => `The answer to ${job}.`;
export const workOf = (job: string): string => `The work of ${job}.`;

/** What the servers outside Convoke saw. Nothing in it comes from Convoke's own records. */
export interface Ledgers {
  /** The requests that Convoke acknowledged. The API names their run, and a chat does not. */
  accepted: { job: string; via: 'api' | 'chat'; run?: string }[];
  /** A reply's text names its `id`. `tokens` is what the server would bill. */
  modelCalls: { id: string; job: string; agent: string; step: number; tokens: number }[];
  /** The calls of unsafe tools and the human's decisions, in the one order in which they happened. */
  acts: (Effect | Decision)[];
  /** Every message that the chat shows. */
  chat: string[];
  /** The stream entries that were planted to be unreadable. */
  poison: string[];
  /** The processes that ended without being made to, or that did not stop cleanly when asked. */
  deaths: string[];
}

interface Effect {
  act: 'effect';
  job: string;
  tool: string;
  arguments: Record<string, unknown>;
  needsApproval: boolean;
}

export interface Decision extends Pick<Approval, 'id' | 'tool' | 'arguments'> {
  act: 'approve' | 'reject';
  job: string;
}

export interface RunHistory {
  view: RunView;
  events: RunEvent[];
  /** What counts against the budget, and the part of that which is only reserved. */
  spend: { heldTokens: number; reservedTokens: number; delegations: number };
  /** Whether no turn or event of it is still due. */
  quiet: boolean;
  /** The deliverable, as the API serves it. */
  work: string | undefined;
}

/** All that the checker judges: the ledgers, and what Convoke says happened. */
export interface History extends Ledgers {
  runs: RunHistory[];
  /** The chat messages that Convoke lists as possibly not sent. */
  undelivered: string[];
  setAside: string[];
}

export const eventsOf = <T extends EventType>(
  { events }: Pick<RunHistory, 'events'>,
  type: T,
): EventData<T>[] => events.flatMap((event) => (event.type === type ? [event.data as EventData<T>] : []));
