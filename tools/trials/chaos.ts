// Runs three-level runs under seeded faults, and checks their history. See docs/reliability.md.
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { describeOutcome, describeViolations, FAULTS, runChaos } from '../../test/faults';
import { bundleProgram } from '../build/program';
import { root } from '../root';
import { build } from '../set-up/program';
import { withS3 } from '../set-up/s3';
import { SAFEGUARDS, without } from './safeguards';

interface Flags {
  runs: number;
  faults: number;
  seed: string;
  kinds?: string[];
  without?: keyof typeof SAFEGUARDS;
  lease: number;
  patience: number;
}

build();

const whole = (min: number, max: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`It takes a whole number from ${min} to ${max}.`);
};
const {
  lease,
  patience,
  without: lacking,
  ...options
} = new Command('npm run chaos --')
  .option('--runs <n>', 'how many runs, at least', whole(1, 20_000), 1000)
  .option('--faults <n>', 'how many faults', whole(0, 5000), 200)
  .option('--seed <text>', 'fixes the faults and their order', '1')
  .addOption(new Option('--kinds <kind...>', 'only these faults').choices(Object.keys(FAULTS)))
  .addOption(
    new Option('--without <safeguard>', 'build without it, to see the checker fail').choices(
      Object.keys(SAFEGUARDS),
    ),
  )
  .option('--lease <seconds>', 'CONVOKE_LEASE', whole(1, 60), 3)
  .option('--patience <seconds>', 'work that stands still for this long is stranded', whole(10, 3600), 60)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<Flags>();

await withS3(async ({ folder, s3 }) => {
  // Services start again and again, so a build made meanwhile must not reach them.
  for (const part of ['package.json', 'dist', 'skills'])
    await cp(join(root, part), join(folder, 'package', part), { recursive: true });
  if (lacking) await bundleProgram(join(folder, 'package/dist'), without(SAFEGUARDS[lacking]));
  const outcome = await runChaos({
    kinds: lacking && SAFEGUARDS[lacking].kinds,
    ...options,
    bin: join(folder, 'package/dist/convoke.js'),
    folder,
    s3,
    leaseMs: lease * 1000,
    patienceMs: patience * 1000,
    say: console.error,
  });
  console.log(describeOutcome(outcome, options.seed));
  const missed = options.faults - outcome.struck.length;
  if (missed > 0) console.error(`${missed} faults found no work to strike.`);
  if (outcome.violations.length > 0) console.error(describeViolations(outcome.violations));
  if (missed === 0 && outcome.violations.length === 0) return;
  await writeFile(join(folder, 'history.json'), JSON.stringify(outcome.history));
  process.exitCode = 1;
});
process.exit();
