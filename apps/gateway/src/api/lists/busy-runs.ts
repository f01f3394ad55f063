import { parseDueMember, type Bus } from '@convoke/bus';
import { SERVICES } from '@convoke/contracts';
import { ASKING_INDEX } from '@convoke/domain/lists';
import { runIndexMember, runs } from '@convoke/domain/runs';

/** A turn that is under way is due again when its lease runs out, which is well within this. */
const HORIZON_MS = 60_000;
const MAX_DUE = 2000;

/**
 * The runs in which one agent waits for a human while another works, as members of an index. They are found from the
 * turns that are under way, since far more runs can be waiting.
 */
export async function busyAskingRuns({ redis, keys, read }: Bus): Promise<string[]> {
  const horizon = (await read.clock()) + HORIZON_MS;
  const inPartition = async (partition: number) => {
    const asking = keys.index(partition, ASKING_INDEX);
    if (!(await redis.exists(asking))) return [];
    const due = await Promise.all(
      SERVICES.map(async (service) =>
        (await redis.zrangebyscore(keys.due(partition, service), 0, horizon, 'LIMIT', 0, MAX_DUE)).map(
          (member) => parseDueMember(service, member),
        ),
      ),
    );
    const busy = [...new Set(due.flat().flatMap((each) => ('actor' in each ? [each.run] : [])))];
    const scores = busy.length > 0 ? await redis.zmscore(asking, ...busy) : [];
    return busy.filter((_, index) => scores[index] !== null);
  };
  const ids = (await Promise.all(keys.allPartitions.map(inPartition))).flat();
  const found = await Promise.all(ids.map((id) => read.get(runs(id))));
  return found.flatMap((run) => (run ? [runIndexMember(run)] : []));
}
