import { archiveTurn, CONVERSATION_SCRIPT, CONVERSATION_TEAMS, storedBytes, takeTurn } from './conversation';
import type { Installation } from './conversation';
import { MODEL_SCRIPT } from './copied-runs';
import { withInstallation } from './installation';
import { PAGE_TEAMS, Population, type Cost } from './pages';

const TURNS = 20;
const MAX_STORAGE_GROWTH = 12;
const RUNS = 2000;
const MAX_PAGE_GROWTH = 1.5;
const PAGE = 50;
const TRIES = 21;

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

/** What a conversation has added to the stores after `TURNS` turns, and after ten times as many. */
async function converse(
  installation: Installation,
  team: string,
  archives: boolean,
): Promise<[number, number]> {
  const { bus } = installation;
  const empty = await storedBytes(bus);
  let early = 0;
  for (let turn = 1; turn <= 10 * TURNS; turn++) {
    const id = await takeTurn(installation, team, turn);
    if (archives) await archiveTurn(bus, id);
    if (turn === TURNS) early = await storedBytes(bus);
  }
  return [early - empty, (await storedBytes(bus)) - empty];
}

/** Says whether the target is met. */
export async function storage(): Promise<boolean> {
  const growth = new Comparisons(MAX_STORAGE_GROWTH);
  printHead(
    'Each turn leaves',
    `KB at ${TURNS} and ${10 * TURNS} turns, in Redis`,
    'Archived after each turn',
  );
  for (const { name } of CONVERSATION_TEAMS) {
    const cells: string[] = [];
    for (const archives of [false, true]) {
      const [small, large] = await withInstallation(CONVERSATION_TEAMS, CONVERSATION_SCRIPT, (installation) =>
        converse(installation, name, archives),
      );
      cells.push(growth.of(small / 1000, large / 1000));
    }
    printRow(name, ...cells);
  }
  return growth.met;
}

/** Says whether the target is met. */
export function pages(): Promise<boolean> {
  return withInstallation(PAGE_TEAMS, MODEL_SCRIPT, async (installation) => {
    const population = await Population.start(installation);
    await population.growTo(RUNS);
    // The first round warms the code up.
    await population.measure(PAGE, TRIES);
    const small = await population.measure(PAGE, TRIES);
    await population.growTo(10 * RUNS);
    const large = await population.measure(PAGE, TRIES);

    const growth = new Comparisons(MAX_PAGE_GROWTH);
    printHead('Page', 'Items', `ms at ${RUNS} and ${10 * RUNS} runs`, 'Redis commands', 'KB from Redis');
    for (const [page, a] of small) {
      const b = large.get(page) as Cost;
      const figures = [
        growth.of(a.ms, b.ms, 1),
        growth.of(a.commands, b.commands),
        growth.of(a.bytes / 1000, b.bytes / 1000, 1),
      ];
      printRow(page, `${a.items}, ${b.items}`, ...figures);
    }
    return growth.met;
  });
}
