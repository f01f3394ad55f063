import type { Bus } from '@convoke/bus';
import { storedHistories } from './history';
import { heads } from './stored-workspaces';

/** The manifests that a conversation or a team needs for its next run, however old they are. */
export async function manifestsKeptBy(bus: Bus, space: string): Promise<string[]> {
  const [files, history] = await Promise.all([
    bus.read.get(heads(space)),
    bus.read.get(storedHistories(space)),
  ]);
  return [files, history?.manifest].flatMap((manifest) => manifest ?? []);
}
