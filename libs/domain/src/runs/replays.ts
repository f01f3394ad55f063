import { listKind, recordKind, type TurnRef } from '@convoke/bus';
import type { ApprovalRequest, EventOf, FileWrite, Message, Recording } from '@convoke/contracts';
import type { Conclusion } from './runs';

/** Something that came to the recorded run from outside: from a model, a tool or a human. */
export type RecordedInput =
  | EventOf<'model.called'>
  | EventOf<'model.replied'>
  | EventOf<'model.failed'>
  | (EventOf<'tool.finished'> & { writes?: FileWrite[] })
  | EventOf<'approval.changed'>
  | EventOf<'run.steered'>
  | EventOf<'task.retry_requested'>
  | EventOf<'task.cancel_requested'>;

/** What a replay is given at its start. */
export interface ReplayPlan {
  /** The recording's. */
  version?: Recording['version'];
  opening: Message[];
  /** The MCP tools that were called. Their servers are not asked for a list. */
  tools: Record<string, 'read' | 'write'>;
  /** By tool and argument, the JSON types that it was called with. They stand in for its server's schema. */
  argument_types?: Record<string, Record<string, string[]>>;
  /** After the last cue a fork goes on for real, and any other replay ends, if it has not. */
  then: { fork: { note?: { by: string; actor: string; text: string } } } | { end: Conclusion };
}

/** Where a replay stands. It is gone once a fork goes on for real. */
export interface Playback {
  /** How many cues have been given. */
  given: number;
  cue: RecordedInput | null;
  /** The score's. */
  version?: Recording['version'];
}

export const playsFirstVersion = (playback: Playback | undefined): boolean =>
  playback !== undefined && (playback.version ?? 1) === 1;

/** Written when a run starts, since it may be exported by a later release. A run without one is of version 1. */
export const recordingVersions = recordKind<Recording['version']>('recording-version');

export const replayPlans = recordKind<ReplayPlan>('score');
export const recordedInputs = listKind<RecordedInput>('cues');
export const playbacks = recordKind<Playback>('playback');
/** No human is asked during a replay. A fork asks for those that still wait when it goes on for real. */
export const withheldApprovals = recordKind<ApprovalRequest>('withheld-approval');

export const REPLAYER = 'conductor';
export const replayerOf = (run: string): TurnRef => ({ service: 'manager', run, actor: REPLAYER });
