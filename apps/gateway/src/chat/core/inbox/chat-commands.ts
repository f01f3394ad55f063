import { Bus } from '@convoke/bus';
import {
  durationMs,
  hasRole,
  oneLine,
  Problem,
  type Approval,
  type Budget,
  type Run,
  type Verdict,
} from '@convoke/contracts';
import { approvals, runOfApproval } from '@convoke/domain/approvals';
import { conversationKey, memoriesFor } from '@convoke/domain/conversations';
import { identified, personId } from '@convoke/domain/definitions';
import { BUDGET_SPENT } from '@convoke/domain/budget';
import { viewOfRun } from '@convoke/domain/runs';
import { Secrets } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { refuseApproval } from '../../../api/access/access';
import { literal } from '../markdown/split';
import { pageOfApprovals } from '../../../api/lists/pages';
import { Snapshots } from '../../../api/runs/snapshots';
import { mayDecide } from '../access/admission';
import { post, type Answer } from '../chats/chat';
import { startAfresh } from '../chats/sessions';
import { inOrderOfSending, settleDelivery, undelivered } from '../outbox/undelivered';
import { latestRunOf, shownIn, type MessageContext } from './message-context';
import { approvalPost, boardText, statusText } from '../chats/wording';

const MAX_LISTED = 10;
const HELP = [
  'Tell me what you need, and attach any files. While I work, what you write steers the work.',
  '',
  '- /status, /tasks: how your work stands',
  '- /stop: cancel it; /resume: go on after a pause',
  '- /approvals: what waits for you',
  '- /approve, /reject, /changes: decide, with an id if several wait, and a note',
  '- /reset: start a new conversation',
  '- /memory: what I remember of earlier work',
  '- /profile: which kind of team takes your requests',
  '- /resend: send again what may not have arrived',
  '',
  'Where the app takes commands for itself, write ! in place of /.',
].join('\n');
const VERDICTS = {
  approve: 'approve',
  reject: 'reject',
  changes: 'request_changes',
  answer: 'answer',
} as const;

/** What can be done in chat with no model. */
@Injectable()
export class ChatCommands {
  constructor(
    private readonly bus: Bus,
    private readonly snapshots: Snapshots,
    private readonly secrets: Secrets,
  ) {}

  async run(context: MessageContext, command: string, rest: string): Promise<Answer> {
    const { bus } = this;
    const { human, space } = context;
    const { run, live } = await latestRunOf(bus, context);
    const control = async (action: 'cancel' | 'resume') => {
      if (!hasRole(human, 'operator')) throw new Problem('forbidden', `${human.name} is a viewer.`);
      // Spending more is for someone known to decide.
      const raised =
        action === 'resume' && !context.guest && live?.reason?.startsWith(BUDGET_SPENT)
          ? doubled(live.budget)
          : undefined;
      if (live)
        await bus.ask(live.id, 'run.control_requested', {
          by: human.name,
          control: { action, budget: raised },
        });
      return live ? undefined : 'Nothing of yours is running.';
    };
    switch (command) {
      case 'help':
      case 'start':
        return HELP;
      case 'status':
      case 'tasks': {
        const view = run && (await viewOfRun(bus, run.id));
        const lost = (await bus.read.all(undelivered, space)).length;
        const standing = view
          ? command === 'status'
            ? statusText(view)
            : boardText(view.tasks) || 'There are no tasks.'
          : 'Nothing of yours is running.';
        return lost > 0
          ? `${standing}\n\n${lost} of my messages may not have arrived. Send /resend.`
          : standing;
      }
      case 'stop':
        return control('cancel');
      case 'resume':
        return control('resume');
      case 'reset':
        if (live) await control('cancel');
        return async (change) => {
          await startAfresh(change, personId(human));
          post(change, 'We start afresh, with no history and no files.');
        };
      case 'memory':
        return this.memory(context);
      case 'approvals':
        return this.waiting(context, live);
      case 'resend':
        return async (change) => {
          const lost = (await change.peekAll(undelivered)).sort(inOrderOfSending);
          for (const { id } of lost) await settleDelivery(change, human.name, id, 'resend');
          if (lost.length === 0) post(change, 'Everything has arrived.');
        };
      case 'approve':
      case 'reject':
      case 'changes':
      case 'answer':
        return this.decide(context, VERDICTS[command], rest, live);
      default:
        return `There is no command /${command}. Send /help.`;
    }
  }

  private async decide(
    context: MessageContext,
    verdict: Verdict,
    rest: string,
    live: Run | undefined,
  ): Promise<Answer> {
    const { bus } = this;
    const [, id, note = ''] = /^(approval-[\w-]+)?\s*(.*)$/s.exec(rest) ?? [];
    const [approval, ...others] = id
      ? [await bus.read.get(approvals(runOfApproval(id) ?? '', id))]
      : await shownIn(bus, context.space, live);
    if (!approval) return 'Nothing like that waits for you. Send /approvals.';
    if (others.length > 0) return 'Several approvals wait. Use their buttons, or add the id of one.';
    const ownQuestion = approval.kind === 'question' && approval.run_id === live?.id;
    if (context.guest && !ownQuestion) throw new Problem('forbidden', 'You may not decide approvals.');
    await refuseApproval(bus, context.human, approval);
    if (!note && (verdict === 'answer' || verdict === 'request_changes'))
      return 'Add what you want to say after the command.';
    const { status, terms, decisions } = await bus.ask<Approval>(
      approval.run_id,
      'approval.decision_requested',
      {
        id: approval.id,
        human: context.human,
        verdict,
        note: this.secrets.redact(note) || null,
        stop: false,
      },
    );
    if (status === 'answered') return undefined;
    return status === 'pending'
      ? `Recorded: ${decisions.length} of ${terms.quorum} approvals.`
      : `${literal(context.inbound.sender.name)}: ${status.replace('_', ' ')}.`;
  }

  /** In a group only one's own run's, since the others there may not reach what the rest are about. */
  private async waiting(context: MessageContext, live: Run | undefined): Promise<Answer> {
    const { bus } = this;
    const decides = (approval: Approval) => approval.status === 'pending' && mayDecide(context, approval);
    const ofRun = async () => (live ? await bus.read.all(approvals, live.id) : []);
    const items = context.chat.direct
      ? (await pageOfApprovals(bus, context.human, 'pending', { limit: MAX_LISTED }, decides)).items
      : (await ofRun())
          .filter(decides)
          .sort((a, b) => b.created_at.localeCompare(a.created_at))
          .slice(0, MAX_LISTED);
    return items.length === 0
      ? 'Nothing waits for you.'
      : (change) => items.reverse().forEach((approval) => post(change, approvalPost(approval)));
  }

  private async memory({ human, channel, conversation, chat, space }: MessageContext): Promise<string> {
    const { bus } = this;
    const target = await this.snapshots.targetOf(human, {
      team: channel.team,
      agent: channel.agent,
    });
    const team = await identified(bus, target.team);
    const memory_key = await conversationKey(bus, human, team, target.agent, conversation);
    const asking = { requester: human, group: chat.direct ? undefined : space, memory_key };
    const entries = (await memoriesFor(bus, team, asking)).slice(-MAX_LISTED);
    const lines = entries.map(
      ({ at, task, outcome }) =>
        `- ${at.slice(0, 10)}: ${literal(oneLine(task, 100))} → ${literal(oneLine(outcome, 200))}`,
    );
    return (
      lines.join('\n') || (team.memory?.enabled ? 'I remember nothing yet.' : 'This team keeps no memory.')
    );
  }
}

const doubled = ({ max_tokens, max_cost_usd, max_delegations, max_duration }: Budget): Budget => ({
  max_tokens: max_tokens && 2 * max_tokens,
  max_cost_usd: max_cost_usd && 2 * max_cost_usd,
  max_delegations: max_delegations && 2 * max_delegations,
  max_duration: max_duration && `${Math.ceil(durationMs(max_duration) / 500)}s`,
});
