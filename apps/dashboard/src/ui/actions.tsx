import type { Dependent } from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { reload } from '../api/queries';
import { Opener } from './dialog';
import { Form } from './form';
import { words } from './format';
import { Loaded } from './loaded';
import { isRepeat, useOnce } from './once';
import { toast } from './toasts';

interface ActionProps {
  act: () => Promise<unknown>;
  done?: string;
  className?: string;
  children: ReactNode;
}

/** A button that does one thing at once. */
export function Action({ act, done, className, children }: ActionProps) {
  const { start, busy } = useOnce({
    async work() {
      await act().finally(() => void reload('/v1/'));
      if (done) toast(done);
    },
    onError: ({ message }) => toast(message, true),
  });
  return (
    <button
      type="button"
      className={className}
      aria-busy={busy}
      onClick={(event) => isRepeat(event) || start()}
    >
      {children}
    </button>
  );
}

interface DeleteProps {
  what: string;
  remove: () => Promise<unknown>;
  then?: () => void;
  /** Asks what hangs on it. */
  dependents?: () => Promise<{ dependents: Dependent[] }>;
  /** What goes with it. */
  children: ReactNode;
}

const KINDS: Partial<Record<Dependent['kind'], string>> = {
  mcp_server: 'MCP server',
  single_sign_on: 'Single sign-on',
};

function Dependents({ what, load }: { what: string; load: NonNullable<DeleteProps['dependents']> }) {
  const query = useQuery({ queryKey: ['dependents', what], queryFn: load, gcTime: 0 });
  return (
    <Loaded query={query}>
      {({ dependents }) =>
        dependents.length > 0 && (
          <ul aria-label="What hangs on it">
            {dependents.map(({ kind, name, outcome }) => (
              <li key={`${kind} ${name} ${outcome}`}>
                {KINDS[kind] ?? words(kind)} <strong>{name}</strong>: {outcome}
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  );
}

export const Delete = ({ what, remove, then, dependents, children }: DeleteProps) => (
  <Opener title={`Delete ${what}`} label={<Trash2 />} className="icon">
    {(close) => (
      <Form danger submit="Delete" done="Deleted." close={close} save={() => remove().then(then)}>
        <p>{children}</p>
        {dependents && <Dependents what={what} load={dependents} />}
      </Form>
    )}
  </Opener>
);
