import { pipeline } from 'node:stream/promises';
import { spelledOut } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { printJson, say } from '../terminal/output';

export function addDiff(runs: Command): void {
  runs
    .command('diff <run>')
    .description('what a run changed, as a patch that git apply takes')
    .option('--json', 'print JSON')
    .action(diff);
}

function diff(run: string, { json }: { json?: boolean }): Promise<void> {
  return Api.use(async (api) => {
    const response = await api.fetch('GET /v1/runs/:run/diff', { run });
    if (json) return printJson({ run, diff: await response.text() });
    let isEmpty = true;
    // A terminal would obey the control characters in a file. A pipe must get every byte, or the patch does not apply.
    async function* shown(): AsyncGenerator<string | Uint8Array> {
      const decoder = new TextDecoder();
      for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
        isEmpty = false;
        yield process.stdout.isTTY ? spelledOut(decoder.decode(chunk, { stream: true })) : chunk;
      }
    }
    await pipeline(shown, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
      // A reader such as `head` has had enough.
      if (error.code !== 'EPIPE') throw error;
    });
    if (isEmpty) say(`${run} has changed no file.`);
  });
}
