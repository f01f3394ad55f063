import { chmodSync, lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { call, type Call } from '@convoke/testing';
import fc from 'fast-check';
import { read, write } from '../support/plays';
import { snapshotOf } from './folders';

const LINES = 24;
/** Each party has lines of its own, which are no neighbours of another's. */
const OWN_LINES = { ann: [1, 2, 3], bob: [10, 11, 12], user: [20, 21, 22] };
const FORMATS = {
  'lf.txt': (text: string) => Buffer.from(text),
  'crlf.txt': (text: string) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  'wide.txt': (text: string) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'latin.txt': (text: string) => Buffer.from(text, 'latin1'),
};

export type Party = keyof typeof OWN_LINES;

export interface Step {
  /** What it does on a plain folder, and in a sandbox unless it has `tool`. */
  command: string;
  /** The same with the file tools. `before` is called earlier, as an agent reads before it writes. */
  tool?: { before?: Call; call: Call };
  /** The paths that it changes. An edit of the party's own lines shares its file with other edits. */
  paths: string[];
  isEdit?: boolean;
}

const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`);

export const canClash = (one: Step, other: Step): boolean =>
  !(one.isEdit && other.isEdit) &&
  one.paths.some((a) => other.paths.some((b) => isWithin(a, b) || isWithin(b, a)));

/** Makes a project and steps on it, the same ones for the same seed. */
export class RandomSteps {
  private readonly numbers: number[];
  private names = 0;

  constructor(seed: number) {
    this.numbers = fc.sample(fc.nat(), { seed, numRuns: 5000, unbiased: true });
  }

  pick<T>(choices: readonly T[]): T {
    return choices[(this.numbers.pop() as number) % choices.length] as T;
  }

  fill(root: string): void {
    const put = (path: string, bytes: Buffer) => {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), bytes);
      chmodSync(join(root, path), this.pick([0o644, 0o644, 0o600, 0o755, 0o664]));
    };
    for (const folder of ['', 'docs/', 'src/old é/'])
      for (const [name, encode] of Object.entries(FORMATS)) {
        const lines = Array.from({ length: LINES }, () => `${this.word()} é\n`);
        put(folder + name, encode(lines.join('')));
      }
    put('src/image.bin', Buffer.from([0, 1, 2, 255]));
    put('.env', Buffer.from('KEY=never-sent'));
    symlinkSync('docs', join(root, 'latest'));
  }

  /** A step on the folder as it is now. With `near`, it aims at those paths, and at any line. */
  next(root: string, party: Party, near: string[] = [], prefer: string[] = []): Step {
    const all = [...snapshotOf(root).keys()].filter((path) => !/many|\.env/.test(path));
    const aimed = all.filter((path) => [...near, ...prefer].some((each) => isWithin(path, each)));
    const path = this.pick(aimed.length > 0 ? aimed : all);
    const isFile = lstatSync(join(root, path)).isFile();
    // One of those paths may be yet to be made, and then both parties make it.
    const twin = near.find((each) => !all.some((file) => isWithin(file, each)));
    const fresh = this.maybe(twin) ?? this.pick(['', 'docs/', 'new/deep/']) + this.word();
    const into = `mkdir -p '${dirname(fresh)}' &&`;
    const edit = () =>
      isFile ? this.edit(root, path, near.length > 0 ? this.pick(['ann', party]) : party) : undefined;
    const kinds: (() => Step | undefined)[] = [
      edit,
      edit,
      edit,
      () => ({
        command: `rm '${path}'`,
        tool: this.maybe(
          path.endsWith('.bin') ? undefined : { before: read(path), call: call('delete_file', { path }) },
        ),
        paths: [path],
      }),
      () => (isFile ? { command: `${into} mv -T '${path}' '${fresh}'`, paths: [path, fresh] } : undefined),
      () => {
        const [from, to] = [dirname(path), this.word()];
        return from === '.' ? undefined : { command: `mv -T '${from}' ${to}`, paths: [from, to] };
      },
      () =>
        isFile ? { command: `chmod ${this.pick([600, 755, 640, 700])} '${path}'`, paths: [path] } : undefined,
      () => {
        const link = this.word();
        return { command: `ln -s '${path}' ${link}`, paths: [link] };
      },
      () => {
        const size = this.pick([0, 1, 262_144, 262_145, 1_500_000, 11_000_000]);
        return { command: `${into} yes ${this.word()} | head -c ${size} > '${fresh}'`, paths: [fresh] };
      },
      () => {
        const text = this.word();
        const tool = this.maybe({ call: write(fresh, text) });
        return { command: `${into} printf ${text} > '${fresh}'`, tool, paths: [fresh] };
      },
      () => {
        const many = `many-${this.word()}`;
        const fill = `for n in {1..110}; do echo $n > ${many}/$n; done`;
        return { command: `mkdir -m ${this.pick([700, 755])} ${many} ${many}/empty; ${fill}`, paths: [many] };
      },
      () => ({
        command: `rm -f '${path}' && mkdir -p '${path}' && echo ${this.word()} > '${path}/inner'`,
        paths: [path],
      }),
    ];
    const step = prefer.length > 0 ? edit() : this.pick(kinds)();
    const isWanted = step && (near.length === 0 || canClash(step, { command: '', paths: near }));
    return isWanted ? step : this.next(root, party, near);
  }

  private edit(root: string, path: string, party: Party): Step | undefined {
    if (!path.endsWith('.txt')) return undefined;
    const encoding = path.endsWith('wide.txt') ? 'utf16le' : 'utf8';
    const text = readFileSync(join(root, path), encoding).replace('\uFEFF', '').replaceAll('\r', '');
    const [old = ''] = text.split('\n')[this.pick(OWN_LINES[party])]?.split(' ') ?? [];
    const fresh = this.word();
    const bytes = (word: string) => Buffer.from(word, encoding).toString('hex').replace(/../g, '\\x$&');
    const tools = [
      { call: call('edit_file', { path, old, new: fresh }) },
      { before: read(path), call: write(path, text.replace(old, fresh)) },
    ];
    return {
      command: `LC_ALL=C sed -i 's/${bytes(old)}/${bytes(fresh)}/' '${path}'`,
      tool: path.endsWith('latin.txt') ? undefined : this.maybe(this.pick(tools)),
      paths: [path],
      isEdit: true,
    };
  }

  private maybe<T>(value: T): T | undefined {
    return this.pick([value, undefined]);
  }

  /** No word is a part of another. */
  private word(): string {
    return `w${String(++this.names).padStart(4, '0')}`;
  }
}
