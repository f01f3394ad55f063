// Measures what commands cost in a large repository beside git's own, and the disk that agents' dependencies take.
// Usage: npm run bench:git [-- REPOSITORY]. Without one, it makes a repository of 20,000 files.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from '../../set-up/program';
import { withServer } from '../../set-up/server';
import { median } from '../median';
import { makeRepository, measureDisk, timeCommands, timeGit } from './measure';

const ROUNDS = 5;

type Figure = 'clone' | 'status' | 'start' | 'first' | 'command';

build();

const scratch = mkdtempSync(join(tmpdir(), 'convoke-bench-'));
const repository = process.argv[2] ? resolve(process.argv[2]) : join(scratch, 'repository');
try {
  if (!process.argv[2]) makeRepository(repository);
  const rounds: Record<Figure, number>[] = [];
  // Each round has a new server, so nothing is cached.
  while (rounds.length < ROUNDS) {
    const git = await timeGit(repository, join(scratch, 'clone'));
    rounds.push({ ...git, ...(await withServer([], (server) => timeCommands(server, repository))) });
  }
  const compare = (label: string, ours: Figure, name: string, baseline: Figure) => {
    const typical = (figure: Figure) => median(rounds.map((round) => round[figure]));
    const [a, b] = [typical(ours), typical(baseline)];
    const ratios = rounds.map((round) => (round[ours] / round[baseline]).toFixed(1)).join(' ');
    console.log(
      `${label}: ${Math.round(a)} ms, ${(a / b).toFixed(2)}x ${name} at ${Math.round(b)} ms (rounds: ${ratios})`,
    );
  };
  compare('A command that changes one file', 'command', 'git status', 'status');
  compare('The first command', 'first', 'git clone', 'clone');
  compare('Starting the run, before that', 'start', 'git clone', 'clone');

  const one = await withServer([], (server) => measureDisk(server, 1));
  const four = await withServer([], (server) => measureDisk(server, 4));
  console.log(`Disk for four agents: ${four} MB, ${(four / one).toFixed(2)}x that for one at ${one} MB`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
