import { recordKind, type Bus, type Stored } from '@convoke/bus';
import { SYSTEM, type Principal } from '@convoke/contracts';
import { personId } from '@convoke/domain/definitions';
import { z } from 'zod';
import type { Members } from '../http/paging';

const MAX_SINGLE = 1000;

/** Failures go by their members in the inbox's index, so passing over one takes no look at its run. */
const dismissalsSchema = () => z.object({ through: z.string(), single: z.array(z.string()) });
type Dismissals = Stored<typeof dismissalsSchema>;

const NONE: Dismissals = { through: '', single: [] };
const dismissals = recordKind('dismissals', { owner: 'gateway', schema: dismissalsSchema });

/** Adds to what someone has dismissed: all failures `through` a member, or `single` ones. */
export function dismiss(bus: Bus, human: Principal, more: Partial<Dismissals>): Promise<void> {
  const ref = dismissals(SYSTEM, personId(human));
  return bus.transact(SYSTEM, async (change) => {
    const before = (await change.get(ref)) ?? NONE;
    const all = [...new Set([...before.single, ...(more.single ?? [])])].sort();
    const bounds = [before.through, more.through ?? '', all.at(-MAX_SINGLE - 1) ?? ''];
    const through = bounds.sort().at(-1) as string;
    change.put(ref, { through, single: all.filter((member) => member > through) });
  });
}

/** These indexes of failures, less what someone has dismissed. */
export async function undismissed(bus: Bus, human: Principal, sources: Members[]): Promise<Members[]> {
  const { through, single } = (await bus.read.get(dismissals(SYSTEM, personId(human)))) ?? NONE;
  const gone = new Set(single);
  return sources.map((source) => ({
    ...source,
    below: async (limit, before) =>
      (await source.below(limit + gone.size, before)).filter(
        (member) => member > through && !gone.has(member),
      ),
  }));
}
