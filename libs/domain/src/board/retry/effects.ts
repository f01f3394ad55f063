import type { Bus, Change } from '@convoke/bus';
import { STOPPED_WORK, type Team } from '@convoke/contracts';
import { playbacks } from '../../runs/replays';
import { earlierEffects, fingerprintOfCall } from '../../runs/retries';
import { snapshots } from '../../runs/runs';

const PAGE = 1000;

const canHaveEffects = ({ mcp_servers, approvals, agents, teammates }: Team) =>
  mcp_servers.length > 0 ||
  approvals.length > 0 ||
  teammates?.network === 'ask' ||
  agents.some(({ a2a, network }) => a2a ?? network === 'ask');

/** From here on, the gate asks a human before a retried agent makes one of these calls again. */
export function rememberEffects(change: Change, effects: Set<string>): void {
  for (const fingerprint of effects) change.put(earlierEffects(change.space, fingerprint), true);
}

/**
 * The calls in a run's log that changed something outside its workspace, or may have. A command counts only if it
 * needed an approval: the rest are builds and tests, which are meant to be run again.
 */
export async function effectsInLog(bus: Bus, run: string): Promise<Set<string>> {
  const effects = new Set<string>();
  const [snapshot, playback] = await Promise.all([
    bus.read.get(snapshots(run)),
    bus.read.get(playbacks(run)),
  ]);
  if (playback || !snapshot?.teams.some(canHaveEffects)) return effects;
  const started = new Map<string, string>();
  for (let page = await bus.log(run, '0', PAGE); page.length > 0;) {
    for (const { event } of page) {
      const { type, data } = event;
      if (
        type === 'tool.started' &&
        data.outside === 'write' &&
        (data.approval || data.tool !== 'run_command')
      )
        started.set(`${data.actor} ${data.call_id}`, fingerprintOfCall(data.tool, data.arguments));
      if (type !== 'tool.finished') continue;
      const fingerprint = started.get(`${data.actor} ${data.call_id}`);
      started.delete(`${data.actor} ${data.call_id}`);
      // A call that ended as the run was cancelled is recorded as failed, whatever it did.
      if (fingerprint && (data.outcome !== 'failed' || data.output.startsWith(STOPPED_WORK)))
        effects.add(fingerprint);
    }
    page = await bus.log(run, page.at(-1)?.cursor, PAGE);
  }
  return new Set([...effects, ...started.values()]);
}
