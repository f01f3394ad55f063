import type { FileChange, Team } from '@convoke/contracts';
import type { OpenCall } from '@convoke/domain/actors';
import { taskFolder } from '@convoke/domain/board';
import {
  playbacks,
  playsFirstVersion,
  withheldApprovals,
  type Playback,
  type RecordedInput,
} from '@convoke/domain/runs';
import { recordChanges } from '../../loop/files/file-changes';
import { giveUp } from '../../loop/giving-up';
import { recordIntent, stillAllowed } from '../../loop/intents';
import { takeReply } from '../../loop/reply';
import { settle } from '../../loop/results';
import { runTools } from '../../loop/run-tools';
import { leave, standingOf, type Driver, type Next, type Step } from '../../loop/step';
import { announceCheck } from '../../loop/submission/checks';
import { replayedTools } from './replayed-tools';

const NO_USAGE = { input_tokens: 0, cached_tokens: 0, output_tokens: 0 };

type RecordedResult = RecordedInput & { type: 'tool.finished' };

/**
 * Plays a recording. The replayer gives one recorded input at a time, and an actor parks until its own comes.
 * Convoke's own tools run again, and the others are not called.
 */
export function recordingDriver(playback: Playback, team: Team): Driver {
  const { cue: input } = playback;
  const resultFor = (actor: string, call: OpenCall) =>
    input?.type === 'tool.finished' && input.data.actor === actor && input.data.call_id === call.id
      ? input
      : undefined;

  /** Parks whatever the inbox holds: the replayer wakes the actor for its next input. */
  async function awaitInput(step: Step): Promise<Next> {
    const now = await step.change.get(playbacks(step.change.space));
    return leave(step, now?.given === playback.given ? null : 0);
  }

  return {
    isTimed: false,
    allows: {
      literalArguments: playsFirstVersion(playback),
      uncheckedWork: team.policies.accept_unchecked_work,
    },
    toolsFor: replayedTools,

    // A reply has two inputs, so that what arrived during the recorded call is read after it.
    isReplying: (actor) => actor.awaits_reply ?? false,
    async reply(step) {
      const { id, steps, awaits_reply: begun = false } = step.actor;
      const isOwn = input && 'step' in input.data && input.data.actor === id && input.data.step === steps;
      if (!isOwn || begun === (input.type === 'model.called') || (await standingOf(step)) !== 'running')
        return awaitInput(step);
      await takeInput(step);
      step.actor.awaits_reply = !begun;
      await playModel(step, input);
      return 'go on';
    },

    async startCalls(step, calls) {
      const { turn, actor } = step;
      const due = calls.find((call) => resultFor(actor.id, call));
      const result = due && resultFor(actor.id, due);
      if (!result) return awaitInput(step);
      await takeInput(step);
      const [call] = await stillAllowed(step, [due]);
      if (!call) return 'go on';
      recordIntent(step, call, 'started');
      if (!turn.tools.get(call.tool)?.outside) return runTools(turn, [call]);
      await playResult(step, call, result);
      return 'go on';
    },

    async startCheck(step, call, command) {
      if (!resultFor(step.actor.id, call)) return awaitInput(step);
      return void announceCheck(step, call, command);
    },

    runCheck({ actor }, call, command) {
      const { outcome, output = '' } = resultFor(actor.id, call)?.data ?? {};
      // A recorded result says nothing of another command.
      const result = output.startsWith(`The check \`${command}\` `)
        ? { passed: outcome === 'ok', detail: output }
        : { passed: false, detail: `The recording has no result for the check \`${command}\`.` };
      return Promise.resolve({ ...result, ms: 0 });
    },
    checked: takeInput,

    requestApproval: ({ change }, request) =>
      change.put(withheldApprovals(change.space, request.id), request),
  };
}

async function takeInput({ change }: Step): Promise<void> {
  const playback = await change.require(playbacks(change.space));
  change.put(playbacks(change.space), { ...playback, cue: null });
}

async function playModel(step: Step, { type, data }: RecordedInput): Promise<void> {
  const { change, actor } = step;
  if (type === 'model.called') change.emit(type, data);
  if (type === 'model.failed') {
    change.emit(type, { ...data, charged_tokens: 0 });
    await giveUp(step, data.reason);
  }
  if (type === 'model.replied') {
    const { text, calls, fault = null } = data;
    change.emit(type, { ...data, usage: NO_USAGE, cost_usd: 0 });
    actor.steps++;
    await takeReply(step, { role: 'assistant', text, calls }, fault);
  }
}

/** Records what an outside tool did. Its changes to files pass the agent's rights again. */
async function playResult(step: Step, call: OpenCall, { data, writes = [] }: RecordedResult): Promise<void> {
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
