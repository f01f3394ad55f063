import type { EventOf, RunEvent } from './events';

/** A model's reply or a call's result. A run's steps are numbered from 1, in the order of its log. */
export type StepEvent = EventOf<'model.replied'> | EventOf<'tool.finished'>;

export const isStep = (event: RunEvent): event is StepEvent =>
  event.type === 'model.replied' || event.type === 'tool.finished';
