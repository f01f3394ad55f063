import {
  hasEnded,
  isTrouble,
  isWithoutRedis,
  Problem,
  type RunStanding,
  type RunView,
} from '@convoke/contracts';
import type { Api } from '../client/api';
import { askInline } from '../terminal/approvals';
import { describeCall } from '../terminal/lines';
import { plain, say } from '../terminal/output';
import { viewFor } from '../terminal/views';
import { maxWait, Patience } from './patience';
import { SetupConsent } from './setup-consent';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Turns the first Ctrl-C into a signal, so that the command can pause its run and stop its server. A second one ends it. */
export function interruption(): AbortController {
  const interrupted = new AbortController();
  for (const signal of SIGNALS)
    process.on(signal, () => (interrupted.signal.aborted ? process.exit(130) : interrupted.abort()));
  return interrupted;
}

/** For a request that has become needless if it conflicts. */
export function unlessConflict(error: unknown): void {
  if (!(error instanceof Problem && error.kind === 'conflict')) throw error;
}

/** Returns false, and says so, if Redis was known to be away and still is. */
export async function pauseUnlessEnded(api: Api, run: string, withoutRedis = false): Promise<boolean> {
  try {
    await api.call('POST /v1/runs/:run/pause', { run }).catch(unlessConflict);
    return true;
  } catch (error) {
    if (!withoutRedis) throw error;
    say(`${run} cannot be paused while Redis is away. With a server, it goes on when Redis is back.`);
    return false;
  }
}

export async function cancelUnlessEnded(api: Api, run: string): Promise<void> {
  await api.call('POST /v1/runs/:run/cancel', { run }).catch(unlessConflict);
}

/**
 * Shows a run until it ends, or until it waits for something that cannot be given here. With no terminal, that
 * includes trouble that has not passed in time. If that is Redis, it returns the run as it was given, with that wait.
 */
export async function follow(
  api: Api,
  run: RunView,
  interrupted: AbortController,
  { rejoining = false, allowSetupNetwork = false } = {},
): Promise<RunView> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  const limit = process.stderr.isTTY ? undefined : maxWait();
  const view = viewFor(run);
  const consent = allowSetupNetwork ? new SetupConsent(api) : undefined;
  const done = new AbortController();
  const asked = new Map<string, AbortController>();
  const putOff = new Set<string>();
  let asking = Promise.resolve();
  let standing: RunStanding | undefined;
  const running = new Map<string, string>();

  const patience = limit ? new Patience(limit, () => done.abort()) : undefined;
  let toldOfWait = false;
  let withoutRedis: RunStanding | undefined;

  /** The log's notice names the trouble, unless that was written before this command began. */
  async function tellOfWait({ waiting_on }: RunStanding): Promise<void> {
    toldOfWait = true;
    const needsKey = waiting_on.some(({ kind }) => kind === 'key' || kind === 'credit');
    const lines = [
      ...new Set(
        // On a full disk, no notice may have been recorded.
        waiting_on
          .filter((wait) => (rejoining ? isTrouble(wait) : wait.kind === 'storage'))
          .map(({ description }) => `! ${plain(description)}`),
      ),
      ...(needsKey && !api.connection.borrows
        ? ["The server takes variables from its own environment and .env files, not from this command's."]
        : []),
      limit
        ? `The run waits. If it gets no further in ${limit} (CONVOKE_MAX_WAIT), this command ends, and \`resume\` goes on.`
        : 'The run waits, and goes on by itself. Ctrl-C pauses it.',
    ];
    await view.aside(() => Promise.resolve(say(lines.join('\n'))));
  }

  function stopIfStuck(): void {
    const canGoOn = canAsk && standing?.waiting_on.some(({ id }) => id && !putOff.has(id));
    if (
      standing?.quiet &&
      (standing.status === 'paused' || (standing.status === 'waiting_approval' && !canGoOn))
    )
      done.abort();
  }

  async function ask(id: string, moot: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([moot, done.signal, interrupted.signal]);
    const outcome = signal.aborted ? 'done' : await view.aside(() => askInline(api, id, signal));
    if (outcome === 'interrupted') interrupted.abort();
    if (outcome === 'later') putOff.add(id);
    stopIfStuck();
  }

  try {
    for await (const update of api.attach(run.id, AbortSignal.any([done.signal, interrupted.signal]))) {
      patience?.take(update);
      if (update.type !== 'standing') {
        view.take(update, rejoining && !standing);
        if (update.type === 'tool.started' && /^run_command$|__/.test(update.data.tool))
          running.set(
            update.data.actor + update.data.call_id,
            describeCall(update.data.tool, update.data.arguments),
          );
        if (update.type === 'tool.finished') running.delete(update.data.actor + update.data.call_id);
        continue;
      }
      if (isWithoutRedis(update.data)) {
        if (!withoutRedis) await tellOfWait(update.data);
        withoutRedis = update.data;
        continue;
      }
      withoutRedis = undefined;
      if (await consent?.answers(update.data)) continue;
      standing = update.data;
      if (standing.stalled && !toldOfWait) await tellOfWait(standing);
      const pending = standing.waiting_on.flatMap(({ id }) => id ?? []);
      for (const [id, moot] of asked) if (!pending.includes(id)) moot.abort();
      for (const id of canAsk ? pending.filter((each) => !asked.has(each)) : []) {
        const moot = new AbortController();
        asked.set(id, moot);
        asking = asking.then(() => ask(id, moot.signal)).catch(() => (putOff.add(id), stopIfStuck()));
      }
      stopIfStuck();
    }
  } finally {
    done.abort();
    patience?.reset();
    await asking;
    view.close();
  }
  if (interrupted.signal.aborted && !hasEnded(standing?.status ?? 'running')) {
    if (await pauseUnlessEnded(api, run.id, Boolean(withoutRedis))) withoutRedis = undefined;
    for (const call of running.values())
      say(
        `Still running: ${call}. Unless \`convoke serve\` runs it, it is cut off in 5 s, and its agent is told that the outcome is unknown.`,
      );
  }
  if (withoutRedis) return { ...run, status: 'running', reason: null, waiting_on: withoutRedis.waiting_on };
  return api.call('GET /v1/runs/:run', { run: run.id });
}
