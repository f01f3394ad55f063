import type { Change } from '@convoke/bus';
import { isAcpStep, type EmittedEvent } from '@convoke/contracts';
import type { Log } from './log';
import type { Metrics } from './metrics/metrics';

/** Logs and counts the events that a process commits. What is recorded once is thus told once. No text of a run is logged. */
export const observeCommits = (log: Log, metrics: Metrics) => (change: Change) => {
  const { space: run_id } = change;
  log.noteTrace(run_id, change.traceparent);
  for (const write of change.writes) {
    if (write.write !== 'emit') continue;
    const event = write as EmittedEvent;
    metrics.event(event);
    switch (event.type) {
      case 'run.requested':
        log.info({ run_id, team: event.data.team, by: event.data.by }, 'Accepted a run');
        break;
      case 'approval.opened':
        log.info({ run_id, approval_id: event.data.approval.id }, 'A run waits for a human');
        break;
      case 'model.failed':
      case 'proxy.failed':
        log.warn(
          { run_id, model: event.data.model, agent: event.data.agent },
          isAcpStep(event) ? 'An outside agent failed' : 'A model call failed',
        );
        break;
      case 'run.ended':
        log.info({ run_id, status: event.data.status }, 'A run ended');
        break;
      default:
        log.debug({ run_id }, event.type);
    }
  }
};
