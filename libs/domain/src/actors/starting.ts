import type { Change } from '@convoke/bus';
import type { Message } from '@convoke/contracts';
import { actors, FRESH_START, transcripts, type Actor } from './actors';
import { deliver } from './inbox';

type NewActor = Pick<Actor, 'id' | 'kind' | 'team' | 'agent' | 'task'> &
  Partial<
    Pick<
      Actor,
      | 'depth'
      | 'pinned_version'
      | 'worktree'
      | 'brings'
      | 'skills'
      | 'thread'
      | 'steps'
      | 'history_from'
      | 'plan'
    >
  >;

/** Makes an actor and wakes it with `opening` as the start of its transcript. */
export function startActor(change: Change, fields: NewActor, opening: Message[]): void {
  const { thread = fields.id } = fields;
  change.put(actors(change.space, fields.id), {
    depth: 0,
    pinned_version: null,
    worktree: null,
    brings: [],
    skills: [],
    thread,
    steps: 0,
    stepped_at: change.now,
    calls: [],
    unread: false,
    interrupted: null,
    owes_reply: [],
    history_from: 0,
    ...FRESH_START,
    reservation: null,
    files: { since: null, seen: {}, changed: [] },
    plan: { approved: false, stage: 0 },
    revisions: {},
    ...fields,
  });
  for (const message of opening) change.append(transcripts(change.space, thread), message);
  deliver(change, fields, { type: 'start' });
}
