// Runs generated command lines in real bash, in a folder whose two programs only note that they ran.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { couldRun, runsOnly } from './commands';

const SEEDS = Array.from({ length: Number(process.env.TEST_SEEDS ?? 1) }, (_, seed) => seed);
const LINES_PER_SEED = 300;

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

const SIMPLE = [
  ...[
    'safe go',
    'safe go a/b',
    '\'safe\'  "go"',
    'safe go "a; risky go"',
    "safe go '$(risky go)'",
    'safe go $A *',
  ],
  ...[
    'risky go',
    'r\\isky "g"o',
    '../bin/risky go',
    'risky ${A:-go}',
    '${A:-risky} go',
    '{risky,go}',
    "risky $'\\x67o'",
  ],
  ...[
    'safe stop',
    'risky stop',
    'MARK=1 safe go',
    'safe go >out',
    'safe go 2>&1',
    'safe go >&out',
    'export MARK=1',
  ],
];
const AROUND: ((inner: string) => string)[] = [
  (inner) => `( ${inner}\n)`,
  (inner) => `{ ${inner}\n}`,
  (inner) => `safe go "$( ${inner}\n)"`,
  (inner) => `safe go \`${inner.replace(/[\\`$]/g, '\\$&')}\``,
  (inner) => `safe go \${A:-$( ${inner}\n)}`,
  (inner) => `safe go {a,$( ${inner}\n)} [$( ${inner}\n)]`,
  (inner) => `safe go < <( ${inner}\n)`,
  (inner) => `safe go <<E\n$( ${inner}\n)\nE\n safe go`,
  (inner) => `if ${inner}\nthen safe go; fi`,
  (inner) => `case a in a) ${inner}\n;; esac`,
  (inner) => `f${inner.length}() { ${inner}\n}; f${inner.length}`,
  (inner) => `safe go ${quoted(inner)}`,
  (inner) => `safe go # ${inner}`,
  (inner) => `bash -c ${quoted(inner)}`,
  (inner) => `sh -c ${quoted(`A= ${inner}`)} name`,
  (inner) => `eval ${quoted(inner)}`,
  (inner) => `echo ${quoted(inner)} | sh`,
  (inner) => `env A= ${inner}`,
  (inner) => `echo | xargs ${inner}`,
  (inner) => `! time ${inner}`,
];
/** Put in anywhere, these find where the parser and bash read a line differently. */
const NOISE = [
  '\\',
  '\\\n',
  '\n',
  "'",
  '"',
  '`',
  '#',
  ' #',
  '$',
  '$(',
  '${',
  '(',
  ')',
  '{',
  '}',
  ';',
  ' ',
  '<',
  "''",
];

const { line } = fc.letrec<{ line: string }>((tie) => ({
  line: fc.oneof(
    { maxDepth: 3 },
    { weight: 2, arbitrary: fc.constantFrom(...SIMPLE.slice(0, 6)) },
    fc.constantFrom(...SIMPLE),
    {
      weight: 3,
      arbitrary: fc.tuple(fc.constantFrom(...AROUND), tie('line')).map(([wrap, inner]) => wrap(inner)),
    },
    {
      weight: 2,
      arbitrary: fc
        .tuple(tie('line'), fc.constantFrom('; ', ' && ', ' || ', ' | ', '\n', ' & '), tie('line'))
        .map((parts) => parts.join('')),
    },
  ),
}));
const noisy = fc
  .tuple(line, fc.array(fc.tuple(fc.nat(), fc.constantFrom(...NOISE)), { maxLength: 2 }))
  .map(([text, noise]) =>
    noise.reduce(
      (all, [at, added]) => all.slice(0, at % (all.length + 1)) + added + all.slice(at % (all.length + 1)),
      text,
    ),
  );

it('exempts nothing that does more in bash, and lets nothing pass that runs what a rule names', () => {
  const root = tempFolder();
  const bin = join(root, 'bin');
  mkdirSync(bin);
  for (const name of ['safe', 'risky'])
    writeFileSync(join(bin, name), `#!/bin/sh\nprintf '%s\\n' "${name} $1$MARK" >>"$LOG"\n`, { mode: 0o755 });
  for (const name of ['bash', 'sh', 'env', 'xargs'])
    symlinkSync(
      execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(),
      join(bin, name),
    );

  const commands = SEEDS.flatMap((seed) => fc.sample(noisy, { seed, numRuns: LINES_PER_SEED }));
  const seen = { exempt: 0, passed: 0, stopped: 0 };
  const wrong: { command: string; ran: string[] }[] = [];
  for (const [index, command] of [...new Set(commands)].entries()) {
    const [isExempt, isStopped] = [runsOnly(command, ['safe go*']), couldRun(command, ['risky go*'])];
    // A line that asks under both rules cannot be wrong. Some are run to show that the programs are noticed.
    if (!isExempt && isStopped && seen.stopped >= 10) continue;
    const [cwd, LOG] = [join(root, `${index}`), join(root, `${index}.log`)];
    mkdirSync(cwd);
    writeFileSync(LOG, '');
    // It returns once every process has closed the output, those in the background too.
    spawnSync(join(bin, 'bash'), ['--norc', '-c', command], {
      cwd,
      env: { PATH: bin, LOG, FUNCNEST: '5' },
      input: '',
      timeout: 20_000,
    });
    const ran = [...readFileSync(LOG, 'utf8').split('\n').filter(Boolean), ...readdirSync(cwd)];
    const ranRisky = ran.some((each) => each.startsWith('risky go'));
    const ranMore =
      ran.some((each) => /^(risky|safe (?!go))|^safe go1$/.test(each)) || readdirSync(cwd).length > 0;
    if ((isExempt && ranMore) || (!isStopped && ranRisky)) wrong.push({ command, ran });
    if (isExempt && ran.length > 0) seen.exempt++;
    if (!isStopped && ran.length > 0) seen.passed++;
    if (ranRisky) seen.stopped++;
  }
  expect(wrong).toEqual([]);
  expect(Math.min(...Object.values(seen))).toBeGreaterThanOrEqual(10);
}, 600_000);
