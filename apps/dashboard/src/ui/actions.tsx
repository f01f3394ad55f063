import { useMutation } from '@tanstack/react-query';
import { Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { reload } from '../api/queries';
import { Opener } from './dialog';
import { Form } from './form';
import { toast } from './toasts';

interface ActionProps {
  act: () => Promise<unknown>;
  done?: string;
  className?: string;
  children: ReactNode;
}

/** A button that does one thing at once. */
export function Action({ act, done, className, children }: ActionProps) {
  const { mutate, isPending } = useMutation({
    mutationFn: act,
    onSuccess: () => done && toast(done),
    onError: ({ message }) => toast(message, true),
    onSettled: () => void reload('/v1/'),
  });
  return (
    <button type="button" className={className} aria-busy={isPending} onClick={() => isPending || mutate()}>
      {children}
    </button>
  );
}

interface DeleteProps {
  what: string;
  remove: () => Promise<unknown>;
  then?: () => void;
  /** What goes with it. */
  children: ReactNode;
}

export const Delete = ({ what, remove, then, children }: DeleteProps) => (
  <Opener title={`Delete ${what}`} label={<Trash2 />} className="icon">
    {(close) => (
      <Form danger submit="Delete" done="Deleted." close={close} save={() => remove().then(then)}>
        <p>{children}</p>
      </Form>
    )}
  </Opener>
);
