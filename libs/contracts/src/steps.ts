import type { EventOf, RunEvent } from './events';

/** A model's reply or a call's result. A run's steps are numbered from 1, in the order of its log. */
export type StepEvent = EventOf<'model.replied'> | EventOf<'tool.finished'>;

export const isStep = (event: RunEvent): event is StepEvent =>
  event.type === 'model.replied' || event.type === 'tool.finished';

/** The same in a run and in its replay, whatever their order. */
export function stepKey({ type, data }: StepEvent): string {
  if (type === 'model.replied') return `${data.actor} reply ${data.step}`;
  return `${data.actor} ${data.tool} ${data.call_id}`;
}

export const STOPPED_CALL = 'The call was stopped.';
export const STOPPED_WORK = 'The work was stopped; no change was kept.';

/** It ended after its work was stopped, or was asked for again. Nothing follows from it. */
export const isMoot = ({ type, data }: StepEvent): boolean =>
  type === 'model.replied'
    ? data.unused === true
    : data.output === STOPPED_CALL || data.output.startsWith(STOPPED_WORK);
