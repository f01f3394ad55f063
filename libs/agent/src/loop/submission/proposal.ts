import type { InboxItem, OpenCall } from '@convoke/domain/actors';
import { approvedCommits, teamThatGuardsGit } from '@convoke/domain/workspaces';
import { askHuman } from '../approvals';
import { park, type Next, type Step } from '../step';
import type { Turn } from '../turn';

/** Whether a final answer must wait until a human has approved the commit that goes with it. */
export const awaitsGitApproval = (turn: Turn, call: OpenCall): boolean =>
  teamThatGuardsGit(turn.snapshot) !== undefined && !call.proposal?.settled;

/** Has a runner commit the run's files. That is done again after an approval, since they may have changed while it waited. */
export function propose(step: Step, call: OpenCall): Promise<Next> {
  const { turn, change, actor } = step;
  if (call.approval?.kind === 'git' && call.proposal?.commit)
    change.put(approvedCommits(turn.run.id), call.proposal.commit);
  call.state = 'sent';
  change.emit('git.requested', { actor: actor.id, call_id: call.id, job: { type: 'propose' } });
  return park(step);
}

export async function takeProposal(
  step: Step,
  { call_id, commit, details }: InboxItem & { type: 'proposal' },
): Promise<void> {
  const { turn, change, actor } = step;
  const call = actor.calls.find(({ id }) => id === call_id);
  if (!call) return;
  if (commit === null) change.delete(approvedCommits(turn.run.id));
  call.proposal = {
    commit,
    settled: commit === null || commit === (await change.get(approvedCommits(turn.run.id))),
  };
  if (call.proposal.settled) call.state = 'cleared';
  else
    askHuman(
      step,
      call,
      { kind: 'git', tool: 'push_to' in details ? 'git_push' : 'git_write', arguments: details },
      teamThatGuardsGit(turn.snapshot),
    );
}
