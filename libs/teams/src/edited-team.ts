import type { Team } from '@convoke/contracts';
import { checkConnections, tidyConnections } from './connection-checks';
import { checkWritten, crossCheck } from './cross-checks';
import { formatPath } from './places';
import { checkPrices } from './price-checks';
import type { Remark } from './remarks';
import { printable } from './spelling';
import { withModels } from './with-model';

/** What a file's reader would find in a stored team that was edited. As that does, it tidies the team's connections. */
export async function remarksOn(team: Team, all: Team[], env: NodeJS.ProcessEnv): Promise<Remark[]> {
  tidyConnections(team);
  const equipped = withModels(team, all, env);
  const lentProviders = Object.keys(equipped.models.providers);
  const found = [...crossCheck(team, { lentProviders }), ...checkWritten(team)];
  const refused = new Set(found.flatMap(({ level, path }) => (level === 'fault' ? formatPath(path) : [])));
  return [
    ...found.filter(({ path }) => !(path[0] === 'models' && path[3] === 'script')),
    ...[...checkConnections(team)].filter(({ path }) => !refused.has(formatPath(path))),
    // Here the services' own variables and lent providers are known, so a missing price is certain.
    ...(await checkPrices(equipped, env)).map((remark): Remark => ({ ...remark, level: 'fault' })),
  ];
}

/** A remark as a sentence. Beside its field, it need not name that. */
export function sentenceOf({ path, message }: Remark, isAtField: boolean): string {
  const subject = `${formatPath(path)} `;
  const text = printable(
    isAtField && message.startsWith(subject) ? `this ${message.slice(subject.length)}` : message,
  );
  return text
    .replace(/^[a-z]+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1))
    .replace(/(?<![.?])$/, '.');
}
