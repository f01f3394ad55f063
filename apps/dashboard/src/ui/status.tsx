import { words } from './format';

const TONES = {
  good: [
    'completed',
    'done',
    'active',
    'approved',
    'answered',
    'ok',
    'connected',
    'passed',
    'added',
    'signed_in',
  ],
  busy: ['running', 'in_progress', 'in_review', 'summoning', 'connecting', 'changed'],
  warn: [
    'waiting_approval',
    'paused',
    'blocked',
    'completed_with_failures',
    'changes_requested',
    'unknown',
    'refused',
    'missed',
    'overlapped',
    'needed',
  ],
  bad: ['failed', 'rejected', 'summon_failed', 'failing', 'deleted', 'invalid'],
};

const toneOf = (status: string): string =>
  Object.entries(TONES).find(([, statuses]) => statuses.includes(status))?.[0] ?? 'plain';

export const Status = ({ of, label = words(of) }: { of: string; label?: string }) => (
  <span className={`status ${toneOf(of)}`}>{label}</span>
);
