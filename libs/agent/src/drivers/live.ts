import { clipMiddle } from '@convoke/contracts';
import type { CheckResult, OpenCall } from '@convoke/domain/actors';
import type { Files } from '@convoke/workspace';
import { recordIntent, stillAllowed } from '../loop/intents';
import { runTools } from '../loop/run-tools';
import { park, type Driver } from '../loop/step';
import { checkFiles } from '../loop/submission/check-files';
import { announceCheck } from '../loop/submission/checks';
import type { Turn } from '../loop/turn';
import { toolsOf } from '../tools/offer';

const MAX_CHECK_OUTPUT_CHARS = 6000;

/** What every driver but a recording has in common: tools and checks really run, and humans are really asked. */
export const LIVE: Omit<Driver, 'reply'> = {
  isReplying: () => false,
  isTimed: true,
  allows: {},

  toolsFor: async (turn) => toolsOf(turn, await turn.services.toolbox.toolsFor(turn)),

  async startCalls(step, calls) {
    const allowed = await stillAllowed(step, calls);
    for (const call of allowed) recordIntent(step, call, 'started');
    return allowed.length > 0 ? runTools(step.turn, allowed) : 'go on';
  },

  async startCheck(step, call, command) {
    const { turn, change, actor } = step;
    if (call.check?.result) return undefined;
    if (actor.kind === 'worker') return void announceCheck(step, call, command);
    // Leads run where no command does.
    const { version } = await turn.files();
    announceCheck(step, call, command);
    call.state = 'sent';
    call.check = { version };
    change.emit('check.requested', { actor: actor.id, call_id: call.id, command, version });
    return park(step);
  },

  async runCheck(turn, call, command, files) {
    const { passed, output, ms } = call.check?.result ?? (await checkHere(turn, call, command, files));
    const shown = clipMiddle(turn.services.secrets.redact(output), MAX_CHECK_OUTPUT_CHARS);
    return { passed, ms, detail: `The check \`${command}\` ${passed ? 'passed' : 'failed'}.\n${shown}` };
  },

  requestApproval: ({ change }, request) => void change.emit('approval.requested', { request }),
};

async function checkHere(turn: Turn, call: OpenCall, command: string, files: Files): Promise<CheckResult> {
  await turn.lease.confirm();
  const workedMs = turn.clock.stopwatch();
  const context = turn.contextFor(call);
  const result = await checkFiles({ ...context, scope: turn.scope }, turn.task, files, (copy) =>
    turn.services.toolbox.check(command, copy, context),
  );
  return { ...result, ms: workedMs() };
}
