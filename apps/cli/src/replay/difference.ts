import {
  isMoot,
  isStep,
  stepKey,
  type Recording,
  type RunEvent,
  type StepEvent,
  type Team,
} from '@convoke/contracts';
import { isDeepStrictEqual } from 'node:util';
import { isSameInOtherWords } from './first-version';
import { entryOf } from './timeline';

export interface Difference {
  /** One past the last step, if only the end differs. */
  step: number;
  recorded: string;
  replayed: string;
}

const TIMES = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;

/** A replay knows only the MCP tools that were called. */
const TOOL_LIST = / Yours are: [\w, -]*\./;

function describe(event: RunEvent): string {
  const [heading = event.type, text] = entryOf(event) ?? [];
  return [heading.replace(/ \(.*\)$/, ''), text]
    .filter(Boolean)
    .join(': ')
    .replace(TIMES, '<time>')
    .replace(TOOL_LIST, '');
}

const promptOf = (team: Team | undefined, agent: string) => {
  const { role, goal, context_files } = team?.agents.find(({ name }) => name === agent) ?? {};
  return { role, goal, context_files };
};

/** The first of the recorded steps that the replay did not take in the same way. `changed` took a recorded team's place. */
export function firstDifference(
  recording: Recording,
  replay: RunEvent[],
  changed?: Team,
): Difference | undefined {
  const taken = new Map(replay.filter(isStep).map((event) => [stepKey(event), event]));
  const earlier = recording.snapshot.teams.find(({ name }) => name === changed?.name);
  const teamOfTask = new Map(
    recording.events.flatMap(({ type, data }) =>
      type === 'task.changed' ? [[data.task.id, data.task.team]] : [],
    ),
  );
  const steps = recording.events.filter(isStep);
  const isSame = (recorded: RunEvent, replayed: RunEvent) =>
    describe(recorded) === describe(replayed) ||
    (recording.version === 1 && isSameInOtherWords(recorded, replayed));

  for (const [index, event] of steps.entries()) {
    if (isMoot(event)) continue;
    const { agent, task } = event.data;
    const differs = (replayed: string) => ({ step: index + 1, recorded: describe(event), replayed });
    const again = taken.get(stepKey(event));
    if (!again) return differs(insteadOf(event, replay));
    if (!isSame(event, again)) return differs(describe(again));
    const isChanged = changed && (teamOfTask.get(task ?? '') ?? recording.run.team) === changed.name;
    if (isChanged && !isDeepStrictEqual(promptOf(earlier, agent), promptOf(changed, agent)))
      return differs(`${agent} has another prompt, so this reply says nothing of it`);
  }

  const [recorded, replayed] = [recording.events, replay].map((events) =>
    events.find(({ type }) => type === 'run.ended'),
  );
  if (!recorded || !replayed || isSame(recorded, replayed)) return undefined;
  return { step: steps.length + 1, recorded: describe(recorded), replayed: describe(replayed) };
}

function insteadOf({ data: { actor, agent } }: StepEvent, replay: RunEvent[]): string {
  const last = replay.filter(isStep).findLast((event) => event.data.actor === actor && !isMoot(event));
  return `${agent} does not come to this step. ${last ? `Its last was: ${describe(last)}` : 'It takes none.'}`;
}
