import type { Command } from 'commander';
import { Api, route } from '../client/api';
import { print, printJson } from '../terminal/output';

export function addDiff(runs: Command): void {
  runs
    .command('diff <run>')
    .description('what a run changed, as a patch that git apply takes')
    .option('--json', 'print JSON')
    .action((run: string, { json }: { json?: boolean }) =>
      Api.use(async (api) => {
        const diff = await (await api.fetch(route`/v1/runs/${run}/diff`)).text();
        return json ? printJson({ diff }) : print(diff);
      }),
    );
}
