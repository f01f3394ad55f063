import type { ReactNode } from 'react';
import { Opener } from '../ui/dialog';
import { Form } from '../ui/form';

/** Ends one way in, once that is confirmed. `children` says what follows. */
export const End = ({
  what,
  end,
  children,
}: {
  what: string;
  end: () => Promise<unknown>;
  children: ReactNode;
}) => (
  <Opener title={`End ${what}`} label="End">
    {(close) => (
      <Form danger submit="End it" done="Ended." close={close} save={end}>
        <p>{children}</p>
      </Form>
    )}
  </Opener>
);
