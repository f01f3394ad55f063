import type { Bus } from '@convoke/bus';
import { STOPPED_WORK } from '@convoke/contracts';
import { fingerprintOfCall } from '@convoke/state';

const PAGE = 1000;

/**
 * The calls in a run's log that changed something outside its workspace, or may have. A command counts only if it
 * needed an approval: the rest are builds and tests, which are meant to be run again.
 */
export async function effectsInLog(bus: Bus, run: string): Promise<Set<string>> {
  const effects = new Set<string>();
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
