import type { Origin as Maker } from '@convoke/contracts';
import { FileCode, Sparkles } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  of: Maker;
  /** Such as "agent". */
  what: string;
  /** The team whose file it is. */
  team?: string | null;
  /** How to change it, if an edit here does not do that until the file is next applied. */
  children?: ReactNode;
}

/** Says that a file or the Manager made something, and what becomes of an edit. Nothing for what people made here. */
export function Origin({ of, what, team, children }: Props) {
  if (of === 'api') return null;
  return (
    <p className="notice origin" role="note">
      {of === 'file' ? <FileCode /> : <Sparkles />}
      {of === 'file' ? (
        <span>
          This {what} comes from {team ? `the file of team ${team}` : 'a team file'}.{' '}
          {children ?? (
            <>
              A change here lasts until that file is applied again, which <code>convoke serve --team</code>{' '}
              does at each start. To keep it, change the file too, and run <code>convoke apply -f FILE</code>.
            </>
          )}
        </span>
      ) : (
        <span>
          The Manager created this {what}. Whatever is set here, it gets no more tools, network or budget than
          the Manager has, and the Manager's approval rules hold for it.
        </span>
      )}
    </p>
  );
}
