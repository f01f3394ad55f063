import type { Principal } from '@convoke/contracts';

/** Tells someone why every page is empty. */
export const NoReach = ({ me: { reach } }: { me: Principal }) =>
  reach !== 'everything' &&
  reach.teams.length + reach.workers.length === 0 && (
    <p className="notice warn offline" role="status">
      You are signed in, but you reach no team yet. Ask an administrator for one.
    </p>
  );
