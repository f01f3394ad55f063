import type { Bus } from '@convoke/bus';
import { SYSTEM } from '@convoke/contracts';

/** For a change that no log tells of. Every gateway checks its streams' access again, and open dashboards reload. */
export const announceChange = ({ redis, keys }: Bus) => redis.publish(keys.changedChannel(SYSTEM), '');
