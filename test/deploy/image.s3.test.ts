import { randomUUID } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '@convoke/host';
import { cleanEnv, tempFolder, testRedisUrl, testS3, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { atEnd } from '../support/clean-up';
import { Client, TOKEN } from '../support/client';
import { ROOT } from '../support/command';
import { fakeModel } from '../support/stack';
import { EVERYTHING, ofKind, render, source } from './tools';

const IMAGE = source('deploy/Dockerfile')
  .split(/^FROM .*$/m)
  .at(-1) as string;
const imageEnv = Object.fromEntries(
  [...IMAGE.matchAll(/^ENV (.*)$/gm)].flatMap(([, pairs = '']) =>
    pairs.split(' ').map((pair) => pair.split('=')),
  ),
) as Record<string, string>;

test('the image runs as a user other than root, given by number', () => {
  expect(IMAGE.match(/^USER .*/gm)?.at(-1)).toMatch(/^USER [1-9]\d*:[1-9]\d*$/);
});

// The nearest thing to a cluster that needs no engine: each pod is a process, with a port and a home of its own.
test("the image's files, started as the chart starts them, pass their probes and complete a run", async () => {
  const { S3_BUCKET: bucket, S3_ENDPOINT: endpoint, ...keys } = testS3();
  const model = await fakeModel({ solo: ['Done.'] });
  const manifests = await render({
    ...EVERYTHING,
    s3: { bucket, endpoint },
    env: {
      CONVOKE_REDIS_PREFIX: `test-${randomUUID()}`,
      CONVOKE_MODEL: 'vllm/fake',
      VLLM_BASE_URL: model.url,
    },
    secret: {
      values: { ...EVERYTHING.secret.values, ...keys, CONVOKE_TOKEN: TOKEN, REDIS_URL: testRedisUrl() },
    },
  });
  const [secret = {}, teams = {}] = ofKind(manifests, 'Secret').map(({ data }) =>
    Object.fromEntries(Object.entries(data).map(([name, value]) => [name, atob(value)])),
  );
  const [root, teamFolder] = [tempFolder(), tempFolder(teams)];
  for (const [, from = '', to = ''] of IMAGE.matchAll(/^COPY --from=build \/source\/(\S+) (\S+)$/gm))
    cpSync(join(ROOT, from), join(root, to), { recursive: true });
  const command = join(root, /ln -s (\S+) \/usr\/local\/bin\/convoke/.exec(IMAGE)?.[1] ?? '');

  const pods = await Promise.all(
    ofKind(manifests, 'Deployment').map(async ({ spec }) => {
      const [{ args, env, ports, startupProbe, livenessProbe, readinessProbe }] =
        spec.template.spec.containers;
      const hosts = new Map<number, string>();
      for (const { containerPort } of ports) hosts.set(containerPort, `127.0.0.1:${await freePort()}`);
      const urlOf = (port: string) =>
        `http://${hosts.get(ports.find(({ name }) => name === port)?.containerPort ?? 0)}`;
      const data = tempFolder();
      const moved = (value: string) =>
        value
          .replace(
            /^0\.0\.0\.0:(\d+)$/,
            (_, port) => hosts.get(Number(port)) ?? 'a port that the chart lacks',
          )
          .replace(/^\/data/, data)
          .replace('/etc/convoke/teams', teamFolder);
      const child = execa(command, args.map(moved), {
        cwd: data,
        extendEnv: false,
        reject: false,
        env: cleanEnv({
          ...Object.fromEntries(Object.entries(imageEnv).map(([name, value]) => [name, moved(value)])),
          ...secret,
          ...Object.fromEntries(
            env.map(({ name, value, valueFrom }) => [
              name,
              value ?? secret[valueFrom?.secretKeyRef?.key ?? ''],
            ]),
          ),
        }),
      });
      atEnd(() => (child.kill(), child));
      for (const { httpGet } of [startupProbe, readinessProbe, livenessProbe]) {
        await until(`${args[1]} answers ${httpGet.path}`, async () => {
          if (child.exitCode !== null) throw new Error((await child).stderr);
          return (await fetch(urlOf(httpGet.port) + httpGet.path).catch(() => undefined))?.ok;
        });
      }
      expect(await (await fetch(`${urlOf('metrics')}/metrics`)).text()).toContain(`component="${args[1]}"`);
      return { name: args[1], url: urlOf('http'), child };
    }),
  );

  const api = new Client(pods.find(({ name }) => name === 'gateway')?.url ?? '');
  expect(await api.finish('Do the job.', { team: 'fixers' })).toMatchObject({ status: 'completed' });
  expect(await (await api.fetch('GET', '/')).text()).toContain('<script');
  const exits = pods.map(async ({ child }) => (child.kill('SIGTERM'), (await child).exitCode));
  expect(await Promise.all(exits)).toEqual(pods.map(() => 0));
});
