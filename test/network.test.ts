// The models play scripts, so these tests prove the runtime and not the answers.
import { serveOnLoopback } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { shell } from './support/plays';
import { runner, Stack, teamOf } from './support/stack';

const TOKEN = 'tok-5f1c9a7e3b2d4c68';

async function site() {
  const heard: string[] = [];
  const { url, stop } = await serveOnLoopback(({ url, headers }, _, response) => {
    heard.push([url, headers.authorization].join(' ').trim());
    response.end(`served ${url} ${headers.authorization ?? ''}\n`);
  });
  atEnd(stop);
  return { heard, url, host: new URL(url).host, port: new URL(url).port };
}

/** A request that bash makes by itself, as a program that knows no proxy does. */
const raw = (host: string, path = '/') =>
  `(exec 3<>/dev/tcp/${host.replace(':', '/')} && printf 'GET ${path} HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3)`;
const viaProxy = (host: string, path = '/') => raw('127.0.0.1:${HTTP_PROXY##*:}', `http://${host}${path}`);

const outputsOf = async (stack: Stack, run: string) =>
  (await stack.events(run, 'tool.finished')).map(({ output }) => output);

test('a list reaches its hosts and no other, with a token that stays outside, and each refusal is named', async () => {
  const [listed, other] = [await site(), await site()];
  const named = `db.localhost:${listed.port}`;
  const team = teamOf([runner('solo', { network: [listed.host, named] })], {
    sandbox: {
      credentials: [
        { variable: 'PACKAGES', url: `${listed.url}/npm`, headers: { Authorization: `Bearer ${TOKEN}` } },
      ],
    },
  });
  const get = (url: string) =>
    `node -e 'fetch(process.argv[1]).then((r) => r.text()).then(console.log)' ${url}`;
  const stack = await Stack.start(team, {
    solo: [
      shell(
        [
          viaProxy(listed.host, '/proxied'),
          raw(listed.host, '/raw'),
          raw(named, '/named'),
          get(`http://${named}/node`),
        ].join('; '),
      ),
      shell(`${viaProxy(other.host)}; ${raw(other.host)}`),
      shell(`${viaProxy(other.host)} >/dev/null`),
      shell(`${get('$PACKAGES/left')} | tr a-z A-Z; cat /proc/*/environ | grep -ac ${TOKEN.slice(0, 8)}`),
      'Done.',
    ],
  });
  const { id } = await stack.api.finish();

  const [reached, refused, quiet, withToken] = await outputsOf(stack, id);
  expect(listed.heard).toEqual(['/proxied', '/raw', '/named', '/node', `/npm/left Bearer ${TOKEN}`]);
  expect(reached?.match(/served/g)).toHaveLength(4);
  const reason = `${other.host} was refused: it is not among the hosts that this sandbox may reach.`;
  expect(refused).toMatch(new RegExp(`403 ${reason}[^]*Connection refused`));
  expect([quiet, other.heard]).toEqual([`Exit code 0.\nNetwork: ${reason}`, []]);
  expect(withToken).toMatch(/SERVED \/NPM\/LEFT BEARER \[REDACTED\]\s+0$/);
  expect((await stack.events(id, 'run.notice')).map(({ text }) => text)).toEqual([
    `Network, for solo: ${reason} To allow it, list it under the agent's network.`,
  ]);
  expect(JSON.stringify(await stack.api.get('/v1/teams/team'))).not.toContain(TOKEN);
});

test("`network: true` reaches the machine's servers, and none of Convoke's", async () => {
  const { host, heard } = await site();
  let own: string[] = [];
  const stack = await Stack.start(teamOf([runner('solo', { network: true })]), {
    solo: [() => shell([host, ...own].flatMap((each) => [raw(each), viaProxy(each)]).join('; ')), 'Done.'],
  });
  const replica = await stack.add('approval', 'replica', { CONVOKE_METRICS_LISTEN: ':0' });
  const metrics = /"metrics_url":"([^"]+)"/.exec(stack.logs.join())?.[1] ?? '';
  const redis = /(?:@|\/\/)([\w.]+:\d+)/.exec(stack.env.REDIS_URL ?? '')?.[1] ?? '';
  own = [redis, stack.env.CONVOKE_LISTEN ?? '', ...[replica.url, metrics].map((url) => new URL(url).host)];
  const { id } = await stack.api.finish();

  const [output = ''] = await outputsOf(stack, id);
  expect(heard).toEqual(['/', '/']);
  for (const each of own) {
    expect(output).toContain(`/dev/tcp/${each.replace(':', '/')}: Connection refused`);
    expect(output).toContain(`403 ${each} was refused: it is Convoke's own`);
  }
});
