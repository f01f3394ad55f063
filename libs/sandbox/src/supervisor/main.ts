// The first process of a sandbox. It starts the commands, and does all the runner's reading and writing in their
// folder: from inside, no link that a command leaves can lead to the machine's own files.
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { handOverExits } from './exits';
import { describeFile, listFiles, readPart } from './files';
import { Forwards } from './forwards';
import { Processes } from './processes';
import type { Method, Report, Requests } from './protocol';
import { TrackedFolder } from './tracked-folder';

const STDOUT = 1;

// Agents stop their servers with `pkill node`.
process.title = 'convoke-sandbox';
// A new file's mode must not depend on how the runner was started.
process.umask(0o022);

// This blocks, so a command that writes faster than the runner reads is held back, and nothing piles up here.
const report = (message: Report) => writeFileSync(STDOUT, `${JSON.stringify(message)}\n`);
const processes = new Processes(report);
const ports = new Forwards();
const folder = new TrackedFolder();

const requests: Requests = {
  start: (command) => (processes.start(command), null),
  stop: ({ id }) => (processes.stop(id), null),
  freeze: ({ frozen }) => (processes.freeze(frozen), null),
  forward: ({ forwards }) => (ports.set(forwards), null),
  track: ({ paths, untracked }) => folder.track(paths, untracked),
  write: ({ path, bytes, ...how }) => (folder.write(path, Buffer.from(bytes, 'base64'), how), null),
  link: ({ path, target }) => (folder.link(path, target), null),
  remove: ({ paths }) => (paths.forEach((path) => folder.remove(path)), null),
  scan: ({ deliverables }) => folder.scan(deliverables),
  describe: ({ path }) => describeFile(path),
  read: ({ path, offset }) => readPart(path, offset),
  list: ({ path, max }) => listFiles(path, max),
};

await handOverExits(process.env.CONVOKE_EXITS?.split(',') ?? []);
process.on('exit', () => processes.stopAll());
for await (const line of createInterface({ input: process.stdin })) {
  const [request, method, argument] = JSON.parse(line) as [number, Method, never];
  try {
    report({ type: 'result', request, value: requests[method](argument) });
  } catch (error) {
    report({ type: 'error', request, message: (error as Error).message });
  }
}
process.exit();
