import type { RunView } from '@convoke/contracts';
import { CircleAlert, Clock, Info } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../../api/gateway';
import { useCan } from '../../api/resources';
import { Action } from '../../ui/actions';
import { DraftScope } from '../../ui/draft';
import { forScreen } from '../screen-wording';

const ICONS = { bad: CircleAlert, warn: CircleAlert, waiting: Clock, plain: Info };

interface Props {
  tone: keyof typeof ICONS;
  title: string;
  /** The runtime's own words. */
  cause?: string | null;
  /** What to do. */
  children: ReactNode;
  actions?: ReactNode;
}

/** Why a run has stopped, what to do, and the buttons that do it. */
export function Advice({ tone, title, cause, children, actions }: Props) {
  const Icon = ICONS[tone];
  return (
    <div className={`next-step ${tone}`} role="group" aria-label={title}>
      <Icon />
      <div className="next-step-text">
        <strong role="status">{title}</strong>
        {cause && <p className="cause">{forScreen(cause)}</p>}
        {children}
      </div>
      <div className="row">
        <DraftScope name={title}>{actions}</DraftScope>
      </div>
    </div>
  );
}

interface ResumeProps {
  run: RunView;
  primary?: boolean;
  done?: string;
  children: ReactNode;
}

export function Resume({ run, primary, done, children }: ResumeProps) {
  return (
    useCan('operator') && (
      <Action
        className={primary ? 'primary' : undefined}
        act={() => api.call('POST /v1/runs/:run/resume', { run: run.id })}
        done={done}
      >
        {children}
      </Action>
    )
  );
}
