import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AcpPreset } from '@convoke/contracts';
import { cleanEnv, serveOnLoopback, tempFolder, until } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { execa } from 'execa';
import { installPreset } from './install';
import { needsOwnNode, packagesOf, thisPlatform } from './packages';

/** A machine with an empty cache. With `scripts`, those are its only programs. */
function machine(scripts?: Record<string, string>) {
  const env = cleanEnv({ HOME: tempFolder(), XDG_CACHE_HOME: tempFolder() });
  if (scripts) env.PATH = tempFolder();
  for (const [name, script] of Object.entries(scripts ?? {}))
    writeFileSync(join(env.PATH as string, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const news: string[] = [];
  return {
    env,
    news,
    install: (preset: AcpPreset, signal = new AbortController().signal) =>
      installPreset(preset, env, (line) => news.push(line), signal),
    installed: () => readdirSync(join(env.XDG_CACHE_HOME as string, 'convoke/agents')),
  };
}

/** An npm registry with small stand-ins for Codex's packages, each with an install script that makes `mark`. */
async function registry(mark: string) {
  const { dependencies } = packagesOf('codex', thisPlatform());
  const downloads: string[] = [];
  const server = await serveOnLoopback(async ({ url = '' }, _, response) => {
    const name = decodeURIComponent(url.slice(1)).replace(/\.tgz$/, '');
    const version = dependencies[name];
    if (!version) return response.writeHead(404).end();
    const manifest = { name, version, scripts: { postinstall: `touch ${mark}` } };
    const dist = { tarball: `${server.url}/${name}.tgz` };
    if (!url.endsWith('.tgz'))
      return response.end(JSON.stringify({ name, versions: { [version]: { ...manifest, dist } } }));
    downloads.push(name);
    const programs = ['package/bin/codex-acp', 'package/bin/rg'];
    const cwd = tempFolder({
      'package/package.json': JSON.stringify(manifest),
      ...Object.fromEntries(programs.map((path) => [path, name])),
    });
    for (const path of programs) chmodSync(join(cwd, path), 0o755);
    return response.end((await execa('tar', ['-cz', 'package'], { cwd, encoding: 'buffer' })).stdout);
  });
  return { ...server, downloads, names: Object.keys(dependencies) };
}

it("installs from the user's registry, once for two who ask together, and runs no install script", async () => {
  const mark = join(tempFolder(), 'mark');
  const { url, stop, downloads, names } = await registry(mark);
  const { env, install, installed, news } = machine();
  writeFileSync(join(env.HOME as string, '.npmrc'), `registry=${url}\nignore-scripts=false\n`);
  const [folder, other] = await Promise.all([install('codex'), install('codex')]).finally(stop);
  expect(other).toBe(folder);
  expect(readFileSync(join(folder, 'bin/agent'), 'utf8')).toMatch(/^@zed-industries\/codex-acp-\w+-\w+$/);
  expect(downloads.sort()).toEqual(names.sort());
  expect(existsSync(mark)).toBe(false);
  expect(installed()).toHaveLength(1);

  expect(news.splice(0)).toContain('Installing codex 0.16.0, once.');
  expect(await install('codex')).toBe(folder);
  expect(news).toEqual([]);
});

it.each([
  ['npm is missing', {}, 'npm is not on the PATH.'],
  ['npm fails', { npm: 'echo npm error 403 Forbidden >&2; exit 1' }, 'npm failed: 403 Forbidden'],
  ['the package lacks the program', { npm: '' }, 'no such file or directory'],
])('says why when %s, and leaves nothing half installed', async (_, scripts, reason) => {
  const { install, installed } = machine(scripts);
  await expect(install('opencode')).rejects.toMatchObject({
    kind: 'invalid',
    message: expect.stringMatching(new RegExp(`^Cannot install opencode 1.19.5 into .*${reason}`)),
  });
  expect(installed()).toEqual([]);
});

it('stops installing, and stops waiting for another install, when it is told to', async () => {
  const begun = join(tempFolder(), 'begun');
  const { install, installed } = machine({ npm: `: > ${begun}; exec /bin/sleep 600` });
  const [first, second] = [new AbortController(), new AbortController()];
  const installing = install('codex', first.signal);
  await until('npm runs', () => existsSync(begun));
  const waiting = install('codex', second.signal);
  second.abort(new Error('Second stopped'));
  await expect(waiting).rejects.toThrow('Second stopped');
  first.abort(new Error('First stopped'));
  await expect(installing).rejects.toThrow('First stopped');
  expect(installed()).toEqual([]);
});

it("asks for a newer Node for Claude's adapter only if this one is too old and none can be installed", async () => {
  await expect(machine({}).install('claude')).rejects.toThrow(
    needsOwnNode('claude')
      ? `It needs Node 22, and Convoke is running on ${process.version}.`
      : 'npm is not on the PATH.',
  );
});

it('takes the binary for the C library, and refuses a platform that has none', () => {
  const alpine = { os: 'linux', arch: 'arm64', musl: true };
  expect(packagesOf('opencode', alpine).dependencies).toHaveProperty(['opencode-linux-arm64-musl']);
  expect(() => packagesOf('codex', alpine)).toThrow(
    'There is no build of codex for linux on arm64 with musl.',
  );
});
