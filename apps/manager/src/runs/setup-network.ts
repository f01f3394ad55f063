import { recordKind, type Bus, type Rule } from '@convoke/bus';
import { leadOf, PROJECT_KEY, SETUP_TOOL, type Run, type Snapshot, type Team } from '@convoke/contracts';
import { approvalId, approvals, requestBeforeStart } from '@convoke/domain/approvals';
import { teamKey } from '@convoke/domain/conversations';
import { personId } from '@convoke/domain/definitions';
import { conclusions, isSetupUndecided, replayPlans, snapshots, teamIn } from '@convoke/domain/runs';
import { sha256 } from '@convoke/workspace';
import { z } from 'zod';

const WARNING =
  "This command will have the network. It runs the project's install scripts and those of its dependencies, " +
  'in the sandbox, where they can read the project. If you reject it, the run goes on and it runs offline.';

/** The id of the approval that a run has asked for, by team. */
const questions = recordKind('setup-question', { owner: 'manager', schema: () => z.string() });
/** In a team's space: what a human has allowed before. */
const consents = recordKind('setup-consent', { owner: 'manager', schema: () => z.literal(true) });

/**
 * Turns each `setup_network: ask` in a run's snapshot into true or false. Returns the rule that asks a human, or
 * that waits for one; nothing once all is settled.
 */
export async function settleSetupNetwork(
  bus: Bus,
  run: Run,
  snapshot: Snapshot,
  hasAttachments: boolean,
): Promise<Rule<void> | undefined> {
  for (const team of snapshot.teams.filter(isSetupUndecided)) {
    const kept = projectsOf(run, snapshot, hasAttachments).map((project) => consentOf(run, team, project));
    const question = questions(run.id, run.retried ? `${team.name} ${run.retried.times}` : team.name);
    const asked = await bus.read.get(question);
    const approval = asked ? await bus.read.get(approvals(run.id, asked)) : undefined;
    if (asked && (approval?.status ?? 'pending') === 'pending') return () => {};

    const allowed = approval
      ? approval.status === 'approved'
      : (await Promise.all(kept.map((consent) => bus.read.get(consent)))).some(Boolean) ||
        (await asReplayed(bus, run, snapshot, team));
    if (allowed === undefined)
      return async (change) => {
        if ((await change.get(question)) || (await change.get(conclusions(run.id)))) return;
        const id = approvalId(run.id, change.newId());
        change.put(question, id);
        const shown = { command: team.setup, network: WARNING };
        change.emit('approval.requested', {
          request: requestBeforeStart(id, team, { kind: 'tool', tool: SETUP_TOOL, arguments: shown }),
        });
      };
    // What no human saw must not stand once the team stops approving by itself.
    if (allowed && approval && !approval.auto)
      await bus.transact(teamKey(team), (change) => {
        for (const consent of kept) change.put(consent, true);
      });
    await bus.transact(run.id, record(team.name, allowed));
  }
  return undefined;
}

const record =
  (name: string, allowed: boolean): Rule<void> =>
  async (change) => {
    const snapshot = await change.require(snapshots(change.space));
    const team = teamIn(snapshot, name);
    if (!isSetupUndecided(team)) return;
    team.sandbox.setup_network = allowed;
    change.put(snapshots(change.space), snapshot);
    if (!allowed && !snapshot.replay_of)
      change.emit('run.notice', {
        task: null,
        text: `The setup of team "${name}" was not allowed the network, and will run without it.`,
      });
  };

/** The names by which a run's project is known again. Files of unknown origin are known only within their conversation. */
function projectsOf(run: Run, snapshot: Snapshot, hasAttachments: boolean): string[] {
  const asked = teamIn(snapshot, run.team);
  const named =
    leadOf(asked).metadata[PROJECT_KEY] ??
    (snapshot.repository && 'from_team' in snapshot.repository
      ? (asked.repository?.path ?? asked.repository?.url)
      : undefined);
  if (named) return [named];
  const isEmpty = !snapshot.repository && !hasAttachments && !run.previous;
  return isEmpty ? [run.conversation_key, ''] : [run.conversation_key];
}

/** Stricter terms ask again, as another command does. */
const consentOf = ({ requester }: Run, { name, uid, setup, policies }: Team, project: string) =>
  consents(
    teamKey({ name, uid }),
    sha256(JSON.stringify([personId(requester), setup, project, policies.approvers, policies.quorum])),
  );

/** A replay does as the original did. For another command, only a fork has a human to ask. */
async function asReplayed(
  bus: Bus,
  run: Run,
  { replay_of }: Snapshot,
  team: Team,
): Promise<boolean | undefined> {
  if (!replay_of) return undefined;
  const original = (await bus.read.get(snapshots(replay_of)))?.teams.find(({ name }) => name === team.name);
  if (original?.setup === team.setup && original?.sandbox.setup_network === true) return true;
  const plan = await bus.read.get(replayPlans(run.id));
  return plan && 'fork' in plan.then ? undefined : false;
}
