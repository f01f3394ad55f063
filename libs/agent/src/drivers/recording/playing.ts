import type { FileChange } from '@convoke/contracts';
import { matchesTool, type OpenCall } from '@convoke/domain/actors';
import { taskFolder } from '@convoke/domain/board';
import { playbacks, type RecordedInput, type ReplayPlan } from '@convoke/domain/runs';
import { z } from 'zod';
import { recordChanges } from '../../loop/files/file-changes';
import { giveUp } from '../../loop/giving-up';
import { takeReply } from '../../loop/reply';
import { settle } from '../../loop/results';
import type { Identity, Tool } from '../../tools/tool';
import type { Outcome, Step, Turn } from '../../loop/turn';

const NO_USAGE = { input_tokens: 0, cached_tokens: 0, output_tokens: 0 };

type Result = RecordedInput & { type: 'tool.finished' };

/** Stand-ins for the MCP tools that the recorded run called. */
export const standInsFor = ({ agent }: Identity, { tools, argument_types: types = {} }: ReplayPlan): Tool[] =>
  Object.entries(tools)
    .filter(([name]) => matchesTool(agent.allowed_tools, name))
    .map(([name, effect]) => ({
      name,
      effect,
      description: name,
      schema: z.record(z.string(), z.unknown()),
      jsonSchema: {
        properties: Object.fromEntries(
          Object.entries(types[name] ?? {}).map(([key, type]) => [key, { type }]),
        ),
        additionalProperties: false,
      },
      repeatable: true,
      run: () => Promise.reject(new Error(`${name} was called in a replay`)),
    }));

/** Parks whatever the inbox holds: the conductor wakes the actor for its next cue. */
export const awaitCue = (turn: Turn): Promise<Outcome> =>
  turn.commit(async ({ change }): Promise<Outcome> => {
    const now = await change.get(playbacks(turn.run.id));
    turn.lease.release(change, now?.given === turn.playback?.given ? null : 0);
    return 'parked';
  });

export async function takeCue({ turn, change }: Step): Promise<void> {
  const playback = await change.require(playbacks(turn.run.id));
  change.put(playbacks(turn.run.id), { ...playback, cue: null });
}

export function resultFor({ playback, actor }: Turn, call: OpenCall): Result | undefined {
  const cue = playback?.cue;
  const isOwn = cue?.type === 'tool.finished' && cue.data.actor === actor.id && cue.data.call_id === call.id;
  return isOwn ? cue : undefined;
}

/** A model step has two cues, so that what arrived during the recorded call is read after its reply. */
export function playModel(turn: Turn): Promise<Outcome> {
  const cue = turn.playback?.cue;
  const { id, steps, awaits_reply: begun = false } = turn.actor;
  const isOwn = cue && 'step' in cue.data && cue.data.actor === id && cue.data.step === steps;
  if (!isOwn || begun === (cue.type === 'model.called')) return awaitCue(turn);

  return turn.begin(async (step): Promise<Outcome> => {
    const { change, actor } = step;
    await takeCue(step);
    actor.awaits_reply = !begun;
    if (cue.type === 'model.called') change.emit(cue.type, cue.data);
    if (cue.type === 'model.failed') {
      change.emit(cue.type, { ...cue.data, charged_tokens: 0 });
      await giveUp(step, cue.data.reason);
    }
    if (cue.type === 'model.replied') {
      const { text, calls, fault = null } = cue.data;
      change.emit(cue.type, { ...cue.data, usage: NO_USAGE, cost_usd: 0 });
      actor.steps++;
      await takeReply(step, { role: 'assistant', text, calls }, fault);
    }
    return 'go on';
  });
}

/** Records what an outside tool did. Its changes to files pass the agent's rights again. */
export async function playResult(step: Step, call: OpenCall, { data, writes = [] }: Result): Promise<void> {
  const { turn, actor } = step;
  const { tree } = await turn.files();
  const changes = writes.map(([root, after]): FileChange => {
    const path = turn.scope.fromRoot(root) ?? root;
    return { path, before: tree.get(path) ?? null, after };
  });
  const kept = changes.find(({ path }) => path.startsWith(`${taskFolder(turn.run.id, actor.task)}/output/`));
  const { notes, version, refused } = await recordChanges(
    step,
    { output: data.output, undone: data.refused, changes: changes.filter((each) => each !== kept) },
    { overwrites: false, kept },
  );
  // The recorded output tells of its own refusal.
  const output = [data.output, ...(data.refused ? [] : notes)].join('\n');
  await settle(step, call, data.outcome, output, { version, refused });
}

/** A recorded result says nothing of another command. */
export function playCheck(turn: Turn, command: string, call: OpenCall) {
  const { outcome, output = '' } = resultFor(turn, call)?.data ?? {};

  return output.startsWith(`The check \`${command}\` `)
    ? { passed: outcome === 'ok', detail: output }
    : { passed: false, detail: `The recording has no result for the check \`${command}\`.` };
}
