import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded, type Approval, type RunView } from '@convoke/contracts';
import { RUN_INDEX, runs } from '@convoke/domain/runs';
import type { Person } from '@convoke/testing';
import type { Deployment } from './deployment';
import { jobIn, type Decision } from './history';
import { requestFor } from './workload';

const LOOK_AGAIN_MS = 200;
/** How many of the latest runs to look through for one that a chat has started. */
const LATEST_RUNS = 300;
const REJECT_EVERY = 7;

/** Waits on a condition for as long as the deployment lasts. Redis may be away meanwhile. */
async function poll<T>({ signal }: Deployment, look: () => Promise<T | undefined | false>): Promise<T> {
  for (; ; await sleep(LOOK_AGAIN_MS, undefined, { signal })) {
    const found = await look().catch(() => undefined);
    if (found) return found;
  }
}

async function byApi(deployment: Deployment, job: string): Promise<string> {
  const request = { task: requestFor(job) };
  const { id } = await deployment.send<RunView>('POST', '/v1/runs', request, { 'Idempotency-Key': job });
  deployment.ledgers.accepted.push({ job, via: 'api', run: id });
  return id;
}

async function byChat(deployment: Deployment, job: string, from: Person): Promise<string> {
  const { bus, chat, ledgers } = deployment;
  const since = new Date().toISOString();
  await chat.say({ from, text: requestFor(job) });
  ledgers.accepted.push({ job, via: 'chat' });
  return poll(deployment, async () => {
    const latest = (await bus.read.index(RUN_INDEX, LATEST_RUNS)).filter((member) => member >= since);
    const found = await Promise.all(latest.map((member) => bus.read.get(runs(member.split(' ')[1] ?? ''))));
    return found.find((run) => run && jobIn(run.task) === job)?.id;
  });
}

/** Asks for a job, through the API or in someone's chat, and resolves when its run has ended. */
export async function request(deployment: Deployment, job: string, from?: Person): Promise<void> {
  const id = await (from ? byChat(deployment, job, from) : byApi(deployment, job));
  await poll(deployment, async () =>
    hasEnded((await deployment.bus.read.get(runs(id)))?.status ?? 'running'),
  );
}

/**
 * The human who decides approvals. They reject every seventh job's payment. Asked whether to repeat one,
 * they look at the bank's ledger first.
 */
export async function decideApprovals(deployment: Deployment): Promise<void> {
  const { acts } = deployment.ledgers;
  const seen = new Set<string>();

  async function decide({ id, kind, tool, arguments: args }: Approval): Promise<void> {
    const job = String(args.job);
    const refuses =
      kind === 'repeat'
        ? acts.some((each) => each.act === 'effect' && each.job === job && each.tool === tool)
        : Number(job.split('-')[1]) % REJECT_EVERY === 0;
    const decision: Decision = { act: refuses ? 'reject' : 'approve', id, job, tool, arguments: args };
    acts.push(decision);
    // A 409 says that an earlier try got through. The checker sees whether one did.
    await deployment.fetch('POST', `/v1/approvals/${id}/${decision.act}`, {});
  }

  await poll(deployment, async () => {
    const path = '/v1/approvals?status=pending&limit=200';
    for (const approval of (await deployment.send<{ approvals: Approval[] }>('GET', path)).approvals) {
      if (!seen.has(approval.id)) decide(approval).catch(() => {});
      seen.add(approval.id);
    }
  }).catch(() => {});
}
