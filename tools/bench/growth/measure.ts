import { inScratchFolder } from '@convoke/git';
import { repositoryAt } from '@convoke/testing';
import { packed, sendRepository } from '../../../test/support/repositories';
import {
  archiveTurn,
  prose,
  CONVERSATION_SCRIPT,
  CONVERSATION_TEAMS,
  stored,
  takeTurn,
} from '../../../test/support/growth/conversation';
import type { Installation, Stored } from '../../../test/support/growth/conversation';
import { MODEL_SCRIPT } from '../../../test/support/growth/copied-runs';
import { withInstallation } from './installation';
import { PAGE_TEAMS, Population, typicalOf, type Cost } from '../../../test/support/growth/pages';

const TURNS = 20;
const MAX_STORAGE_GROWTH = 12;
const RUNS = 2000;
const MAX_PAGE_GROWTH = 1.5;
const PAGE = 50;
const ROUNDS = 31;

const printRow = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`);
function printHead(...cells: string[]): void {
  console.log();
  printRow(...cells);
  printRow(...cells.map(() => '---'));
}

/** Prints two figures and their ratio, and remembers whether any was over its target. */
class Comparisons {
  met = true;

  constructor(private readonly target: number) {}

  of(small: number, large: number, digits = 0): string {
    const ratio = large / small;
    const [a, b] = [small, large].map((figure) =>
      figure.toLocaleString('en', { maximumFractionDigits: digits }),
    );
    this.met &&= ratio <= this.target;
    return `${a}, ${b}: ${ratio <= this.target ? `${ratio.toFixed(1)}x` : `**${ratio.toFixed(1)}x, missed**`}`;
  }
}

const printStorageHead = () =>
  printHead(
    'Each turn leaves',
    'Its runs are',
    `KB at ${TURNS} and ${10 * TURNS} turns`,
    'Without replaced archives',
  );

/** Prints what a conversation has added to the stores after `TURNS` turns, and after ten times as many. */
async function converse(
  installation: Installation,
  team: string,
  archives: boolean,
  label = team,
): Promise<boolean> {
  const { bus } = installation;
  const empty = await stored(bus);
  let early = empty;
  for (let turn = 1; turn <= 10 * TURNS; turn++) {
    const id = await takeTurn(installation, team, turn);
    if (archives) await archiveTurn(bus, id);
    if (turn === TURNS) early = await stored(bus);
  }
  const late = await stored(bus);
  const growth = new Comparisons(MAX_STORAGE_GROWTH);
  const compare = (size: (each: Stored) => number) =>
    growth.of((size(early) - size(empty)) / 1000, (size(late) - size(empty)) / 1000);
  const figures = [compare(({ bytes }) => bytes), compare(({ bytes, replaced }) => bytes - replaced)];
  printRow(label, archives ? 'archived' : 'in Redis', ...figures);
  return growth.met;
}

/** Says whether the target is met. */
export async function storage(archiving = [false, true]): Promise<boolean> {
  printStorageHead();
  const met: boolean[] = [];
  for (const archives of archiving)
    for (const { name } of CONVERSATION_TEAMS)
      met.push(
        await withInstallation(CONVERSATION_TEAMS, CONVERSATION_SCRIPT, (each) =>
          converse(each, name, archives),
        ),
      );
  return met.every(Boolean);
}

/** A conversation on a repository of 200 files, to which each turn adds one. Says whether the target is met. */
export function repository(): Promise<boolean> {
  return withInstallation(CONVERSATION_TEAMS, CONVERSATION_SCRIPT, async (installation) => {
    const pack = await inScratchFolder(async (folder) => {
      const { git, commit } = repositoryAt(folder);
      await git('init', '--quiet', '--initial-branch=main');
      await commit(
        Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`src/${n}.md`, prose(`${n}`, 300)])),
      );
      return packed(folder);
    });
    const { api } = installation;
    await api.ended(
      (await sendRepository(api, pack, { team: 'files', conversation: 'long', task: 'Turn 0.' })).id,
    );
    printStorageHead();
    return converse(installation, 'files', true, 'a commit');
  });
}

function withPopulation<T>(size: number, work: (population: Population) => Promise<T>): Promise<T> {
  return withInstallation(PAGE_TEAMS, MODEL_SCRIPT, async (installation) => {
    const population = await Population.start(installation);
    await population.growTo(size);
    return work(population);
  });
}

/** Two installations take turns, so that other work on the machine slows both alike. */
async function measureInTurns(both: Population[]): Promise<Map<string, Cost[]>[]> {
  const costs = both.map(() => new Map<string, Cost[]>());
  for (let round = 0; round < ROUNDS; round++)
    for (const [index, population] of both.entries())
      for (const [page, cost] of await population.measure(PAGE, 1))
        costs[index]?.set(page, [...(costs[index].get(page) ?? []), cost]);
  return costs;
}

/** Says whether the target is met. */
export async function pages(): Promise<boolean> {
  const [small = [], large] = await withPopulation(RUNS, (few) =>
    withPopulation(10 * RUNS, (many) => measureInTurns([few, many])),
  );
  const growth = new Comparisons(MAX_PAGE_GROWTH);
  printHead('Page', 'Items', `ms at ${RUNS} and ${10 * RUNS} runs`, 'Redis commands', 'KB from Redis');
  for (const [page, tries] of small) {
    const [a, b] = [typicalOf(tries), typicalOf(large?.get(page) ?? [])];
    const figures = [
      growth.of(a.ms, b.ms, 1),
      growth.of(a.commands, b.commands),
      growth.of(a.bytes / 1000, b.bytes / 1000, 1),
    ];
    printRow(page, `${a.items}, ${b.items}`, ...figures);
  }
  return growth.met;
}
