// Measures curl's rate of download from a sandbox with a list of hosts, beside the same download from outside it.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BUBBLEWRAP, ensureProgram } from '@convoke/host';
import { bubblewrap, Egress, inspectMachine, removeFolder, Sandbox } from '@convoke/sandbox';
import { newSite } from '@convoke/testing';
import { execa } from 'execa';
import { build } from '../../set-up/program';
import { median } from '../median';
import { serve } from './server';

const ROUNDS = 5;
const PACES = [
  { label: 'unthrottled', megabytes: 1024, rate: Infinity },
  { label: '1 Gbit/s', megabytes: 120, rate: 119.2 },
];

async function openSandbox(scratch: string, ca: string, [http, https]: number[]): Promise<Sandbox> {
  const egress = new Egress({
    network: [`127.0.0.1:${http}`, `127.0.0.1:${https}`],
    credentials: [
      { variable: 'PRIVATE', url: new URL(`http://127.0.0.1:${http}`), headers: {}, secrets: [] },
    ],
    denied: () => Promise.resolve([]),
    env: {},
    onRefusal: () => {},
  });
  return Sandbox.open({
    folder: join(scratch, 'sandbox'),
    isolation: await bubblewrap(
      await ensureProgram(BUBBLEWRAP, process.env, console.error),
      join(scratch, 'probe'),
    ),
    machine: await inspectMachine(
      { PATH: '/usr/bin:/bin', HOME: process.env.HOME },
      { mounts: [], hidden: [] },
    ),
    limits: { memory_mb: 1024, max_processes: 64 },
    mounts: [{ path: ca, at: ca }],
    network: true,
    egress,
    env: {},
    isHidden: () => false,
  });
}

async function measure(): Promise<void> {
  build();
  const scratch = mkdtempSync(join(tmpdir(), 'convoke-bench-'));
  const { ca, cert, key } = await newSite(scratch);
  const server = fork(new URL(import.meta.url), ['serve', cert, key], { execArgv: [] });
  const [ports] = (await once(server, 'message')) as [number[]];
  const [plain, tls] = [`http://127.0.0.1:${ports[0]}`, `https://127.0.0.1:${ports[1]}`];
  const sandbox = await openSandbox(scratch, ca, ports);

  const curl = (args: string) => `curl -fsS --cacert ${ca} -o /dev/null -w '%{speed_download}' ${args}`;
  const outside = async (args: string) =>
    Number((await execa('sh', ['-c', curl(`--noproxy '*' ${args}`)])).stdout);
  const inside = async (args: string) => {
    const limits = { signal: new AbortController().signal, timeout: { ms: 120_000, ending: 'Too slow.' } };
    const { passed, output } = await sandbox.run(curl(args), limits);
    if (!passed) throw new Error(output);
    return Number(output.split('\n').at(-1));
  };
  // The server is on loopback, for which curl would pass over the proxy.
  const ways = [
    { label: 'HTTPS through the proxy', direct: tls, through: `--noproxy '' ${tls}` },
    { label: 'HTTP through a tunnel', direct: plain, through: `--noproxy '' --proxytunnel ${plain}` },
    { label: 'HTTP through the proxy', direct: plain, through: `--noproxy '' ${plain}` },
    { label: 'HTTP through a forwarded port', direct: plain, through: plain },
    { label: 'HTTP through sandbox.credentials', direct: plain, through: '$PRIVATE' },
  ];
  try {
    for (const { label: pace, megabytes, rate } of PACES)
      for (const { label, direct, through } of ways) {
        const path = `/${megabytes}/${rate}`;
        const rounds: [number, number][] = [];
        while (rounds.length < ROUNDS)
          rounds.push([await outside(direct + path), await inside(through + path)]);
        const [theirs, ours] = [median(rounds.map(([each]) => each)), median(rounds.map(([, each]) => each))];
        const shares = rounds.map(([a, b]) => Math.round((100 * b) / a)).join(' ');
        console.log(
          `${label}, ${pace}: ${Math.round(ours / 1e6)} MB/s, ${Math.round((100 * ours) / theirs)}% of ${Math.round(theirs / 1e6)} MB/s direct (rounds: ${shares})`,
        );
      }
  } finally {
    await sandbox.close();
    server.disconnect();
    await removeFolder(scratch);
  }
}

const [mode, cert = '', key = ''] = process.argv.slice(2);
await (mode === 'serve' ? serve(cert, key) : measure());
