import {
  asksForSetupNetwork,
  Problem,
  shownArguments,
  spelledOut,
  wishOf,
  type Approval,
} from '@convoke/contracts';
import type { Api } from '../client/api';
import { say } from './output';

export type Action = 'approve' | 'reject' | 'request-changes' | 'answer';

/** Exactly what will happen, with nothing cut. Every line of a value is marked, so that none can pose as Convoke's own. */
export function describeApproval(approval: Approval): string {
  const { id, agent, status, terms, decisions, expires_at } = approval;
  const args = Object.entries(shownArguments(approval)).flatMap(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
    return [
      `  ${JSON.stringify(name).slice(1, -1)}:`,
      ...spelledOut(text.replace(/\n$/, ''))
        .split('\n')
        .map((line) => `  │ ${line}`),
    ];
  });
  return [
    `${id} (${status}): ${agent} ${wishOf(approval)}`,
    ...args,
    ...(terms.approvers.length > 0 || terms.quorum > 1
      ? [`  needs ${terms.quorum} of: ${terms.approvers.join(', ') || 'any operators'}`]
      : []),
    ...(expires_at && status === 'pending' ? [`  expires at ${expires_at}`] : []),
    ...decisions.map(({ by, verdict, note }) => `  ${by}: ${verdict}${note ? `, "${note}"` : ''}`),
  ].join('\n');
}

export function decide(
  api: Api,
  id: string,
  action: Action,
  note?: string,
  stop?: boolean,
): Promise<Approval> {
  if (action === 'answer')
    return api.call('POST /v1/approvals/:approval/answer', { approval: id, body: { text: note ?? '' } });
  const body = { note, ...(stop && { stop }) };
  return api.call(`POST /v1/approvals/:approval/${action}`, { approval: id, body });
}

/** Asks the human at the terminal. `signal` aborts if somebody else decides first. */
export async function askInline(
  api: Api,
  id: string,
  signal: AbortSignal,
): Promise<'done' | 'later' | 'interrupted'> {
  // A prompt that has been answered still resets the terminal when its signal aborts, under whichever prompt is open then.
  const whileAsking = new AbortController();
  const abort = () => whileAsking.abort();
  signal.addEventListener('abort', abort);
  return prompt(api, id, whileAsking.signal).finally(() => signal.removeEventListener('abort', abort));
}

async function prompt(api: Api, id: string, signal: AbortSignal): Promise<'done' | 'later' | 'interrupted'> {
  const { isCancel, select, text } = await import('@clack/prompts');
  const approval = await api.call('GET /v1/approvals/:approval', { approval: id });
  if (approval.status !== 'pending') return 'done';
  say(describeApproval(approval));
  const common = { output: process.stderr, signal };
  const isSetup = asksForSetupNetwork(approval);
  const first =
    approval.kind === 'question'
      ? ([{ value: 'answer', label: 'Answer' }] as const)
      : ([
          { value: 'approve', label: 'Approve' },
          ...(isSetup ? [] : ([{ value: 'request-changes', label: 'Request changes' }] as const)),
        ] as const);
  const choice = await select<Action | 'stop' | 'later'>({
    ...common,
    message: 'Your decision',
    // A key pressed while the tree was showing must not approve anything.
    initialValue: approval.kind === 'question' ? 'answer' : 'later',
    options: [
      ...first,
      { value: 'reject', label: 'Reject' },
      { value: 'stop', label: 'Reject and stop the run' },
      { value: 'later', label: 'Decide later' },
    ],
  });
  if (choice === 'later') return choice;
  const needed = choice === 'answer' || choice === 'request-changes';
  const validate = (value?: string) =>
    needed && !value?.trim() ? 'Write something, or press Ctrl-C.' : undefined;
  const note =
    isCancel(choice) || choice === 'approve' || isSetup
      ? undefined
      : await text({
          ...common,
          validate,
          message: choice === 'answer' ? 'Your answer' : 'A note for the agent',
        });
  if (isCancel(choice) || isCancel(note)) return signal.aborted ? 'done' : 'interrupted';
  try {
    const { status } = await decide(api, id, choice === 'stop' ? 'reject' : choice, note, choice === 'stop');
    if (status === 'pending') say('Recorded. It needs further approvals.');
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    say(error.message);
  }
  return 'done';
}
