import { fieldsOfChange, outcomeOfChange, type AuditEntryView } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { brief, print, printJson, table } from '../terminal/output';

interface AuditOptions {
  by?: string;
  action?: string;
  subject?: string;
  limit: string;
  json?: boolean;
}

export function addAudit(program: Command): void {
  program
    .command('audit')
    .description('who decided or changed what, with before and after, newest first')
    .option('--by <person>', 'only what this person did')
    .option('--action <action>', 'only such actions, for example agent.update or approval')
    .option('--subject <name>', 'only what concerns this agent, team or other thing')
    .option('--limit <n>', 'how many', '50')
    .option('--json', 'print JSON, with long texts in full')
    .action(audit);
}

const shown = (value: unknown) => (value === undefined ? '(not set)' : brief(JSON.stringify(value), 60));

function linesOfChanges({ changes, changes_left_out }: AuditEntryView): string[] {
  const lines = changes.flatMap((change) => [
    `  ${change.kind} ${brief(change.name)} ${outcomeOfChange(change)}`,
    ...fieldsOfChange(change).map(({ field, before, after }) => {
      const sides = [change.before && shown(before), change.after && shown(after)];
      return `    ${brief(field)}: ${sides.filter(Boolean).join(' → ')}`;
    }),
    ...(change.fields_left_out ? [`    and ${change.fields_left_out} more`] : []),
  ]);
  return changes_left_out ? [...lines, `  and ${changes_left_out} more`] : lines;
}

async function audit({ json, limit, ...filters }: AuditOptions): Promise<void> {
  const entries = await Api.use((api) =>
    api.list('GET /v1/audit', 'entries', filters, { max: Number(limit) || 50 }),
  );
  if (json) return printJson(entries);
  const rows = entries.map(({ at, by, action, subject, detail }) => [
    at.slice(0, 19),
    brief(by),
    action,
    brief(subject),
    Object.keys(detail).length > 0 ? brief(JSON.stringify(detail), 80) : '',
  ]);
  const [head, ...lines] = table([['TIME (UTC)', 'BY', 'ACTION', 'SUBJECT', 'DETAIL'], ...rows]).split('\n');
  print([head, ...entries.flatMap((entry, index) => [lines[index], ...linesOfChanges(entry)])].join('\n'));
}
