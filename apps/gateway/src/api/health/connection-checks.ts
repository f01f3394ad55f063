import { MANAGER_TEAM, reaches, type Channel, type HealthCheck, type TroubleKind } from '@convoke/contracts';
import { currentId, teamIdOfRun } from '@convoke/domain/definitions';
import { providerSightings } from '@convoke/domain/health';
import { holds, renewedAt } from '../../chat/core/channels/connections';
import { channelSpace } from '../../chat/core/chats/chat';
import { seesWholeTeam } from '../spend/visible-totals';
import { timeOf, withCause, type Inspection } from './inspection';

/** A call costs money, so none is made to find out. An answer that is older says nothing of the present. */
const ANSWER_COUNTS_MS = 15 * 60_000;

const TROUBLES: Record<TroubleKind, string> = {
  outage: 'met an outage',
  rate_limit: 'met a rate limit',
  key: 'was refused for its key',
  credit: 'was refused for lack of credit',
  storage: 'failed',
};

/** How each team's last call to each provider went, for those who may know that the team was at work. */
export async function checkProviders(inspection: Inspection): Promise<HealthCheck[]> {
  const { bus, caller, nowMs } = inspection;
  const calls = (await providerSightings(bus).all(nowMs)).sort((a, b) => a.id.localeCompare(b.id));
  const checks = calls.map(
    async ({ id, team, team_uid, provider, model, trouble, atMs }): Promise<HealthCheck[]> => {
      if (!reaches(caller, team) || !(await seesWholeTeam(bus, caller, { team, team_uid }))) return [];
      const isDeleted = (await currentId(bus, team)) !== teamIdOfRun({ team, team_uid });
      if (isDeleted) return [];
      const name = `${provider}, for ${team === MANAGER_TEAM ? 'the Manager' : team}`;
      const check = { kind: 'provider', name, called: { team, provider }, checked_at: timeOf(atMs) } as const;
      if (!trouble)
        return [
          {
            ...check,
            state: nowMs - atMs < ANSWER_COUNTS_MS ? 'ok' : 'unknown',
            detail: `The last call, to ${model}, was answered.`,
          },
        ];
      const detail = withCause(
        inspection,
        `The last call, to ${model}, ${TROUBLES[trouble.kind]}.`,
        trouble.reason.startsWith(`${model} `) ? `It${trouble.reason.slice(model.length)}` : trouble.reason,
      );
      return [
        {
          ...check,
          state: trouble.kind === 'rate_limit' ? 'warning' : 'failing',
          detail,
          id: `provider:${id}`,
        },
      ];
    },
  );
  return (await Promise.all(checks)).flat();
}

export async function checkChannel({ bus, nowMs }: Inspection, { name }: Channel): Promise<HealthCheck> {
  const hold = await bus.read.get(holds(channelSpace(name)));
  const check = { kind: 'channel', name, checked_at: hold ? timeOf(renewedAt(hold)) : null } as const;
  if (!hold || hold.until <= nowMs)
    return { ...check, state: 'warning', detail: 'No gateway holds its connection.' };
  if (hold.status === 'failing')
    return { ...check, state: 'failing', detail: `It is not connected. ${hold.fault ?? ''}` };
  return hold.status === 'connected'
    ? { ...check, state: 'ok', detail: 'Connected.' }
    : { ...check, state: 'unknown', detail: 'Connecting.' };
}
