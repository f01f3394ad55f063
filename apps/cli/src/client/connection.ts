import type { ChildProcess } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@convoke/contracts';
import { Client } from '@convoke/sdk';
import { loanOf } from '@convoke/secrets';
import type { Home } from '../home';
import type { StartOrder } from '../server/embedded';
import { holdServer } from '../server/registry';
import type { Report } from '../server/services';
import { say } from '../terminal/output';
import { dismissStandby, spawnEmbedded, takeStandby } from './standby';

const LOG = 'server.log';
const MAX_LOG_BYTES = 10 * 2 ** 20;

export interface Connection {
  url: string;
  token: string;
  headers?: Record<string, string>;
  /** The server runs this command's work with this command's variables. */
  borrows?: boolean;
  leave(): Promise<void>;
}

export const usesRemoteServer = (): boolean => Boolean(process.env.CONVOKE_URL);

/** The server at `CONVOKE_URL`, else the one running on the home, else one that is started for the purpose. */
export async function connect(home: Home): Promise<Connection> {
  const { CONVOKE_URL: url, CONVOKE_TOKEN: given } = process.env;
  if (!url) return { ...(await holdOrStart(home)), token: given?.trim() || home.secret('token') };
  const token = (given || home.read('token'))?.trim();
  if (!token)
    throw new Problem(
      'invalid',
      `CONVOKE_URL is set and CONVOKE_TOKEN is not. Set it to your token for ${url}.`,
    );
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new Problem('invalid', `CONVOKE_URL must look like http://127.0.0.1:18790, and is "${url}".`);
  return { url: url.replace(/\/+$/, ''), token, leave: async () => {} };
}

async function holdOrStart(home: Home) {
  let candidate: ChildProcess | undefined;
  let failure: string | undefined;
  const { text, headers } = loanOf(process.env);
  for (;;) {
    const held = await holdServer(home, text);
    if (held) {
      dismissStandby();
      if (candidate?.connected) candidate.disconnect();
      candidate?.unref();
      return { ...held, headers };
    }
    if (!candidate) {
      if (failure) throw new Problem('unavailable', failure);
      // One that loses the election exits with 0, and this finds the winner.
      candidate = startEmbedded(home)
        .on('message', (message: Report) =>
          'news' in message ? say(message.news) : 'problem' in message && (failure = message.problem),
        )
        .once('close', (code) => {
          if (code !== 0)
            failure ??= `Convoke's server stopped as it started. ${home.at(LOG)} has the cause.`;
          candidate = undefined;
        });
    }
    await sleep(25);
  }
}

function startEmbedded(home: Home): ChildProcess {
  home.make();
  const log = openSync(
    home.at(LOG),
    (statSync(home.at(LOG), { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES ? 'w' : 'a',
    0o600,
  );
  const child = takeStandby() ?? spawnEmbedded(log);
  closeSync(log);
  const order: StartOrder = { env: { ...process.env, CONVOKE_HOME: home.path }, log: home.at(LOG) };
  // If it has died, its `close` says so.
  child.send(order, () => {});
  // The first use of `fetch` compiles an HTTP client, for which there is time now.
  void fetch('data:,').catch(() => {});
  return child;
}

/** It signs in once, within 15 minutes. */
export async function signInLink(url: string, token: string): Promise<string> {
  const { code } = await new Client({ server: () => ({ url, token: token.trim() }) }).call(
    'POST /v1/sign-in-codes',
  );
  return `${url}/#code=${code}`;
}
