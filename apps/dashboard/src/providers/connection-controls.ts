// What the screens of providers and of MCP servers have in common.
import { KEPT_SECRET, MANAGER_TEAM } from '@convoke/contracts';
import { choicesOf, type Control } from '../ui/controls/control';

export const SOURCES = { api: 'Set here', file: 'A team file', manager: 'The Manager' };

export const teamControl = (everyone: string, teams: string[]): Control => ({
  path: 'team',
  label: 'For',
  kind: 'choice',
  half: true,
  choices: [[MANAGER_TEAM, everyone], ...choicesOf(teams)],
});

export const SKIP_TEST: Control = {
  path: 'skip_test',
  label: 'Save without a test',
  kind: 'switch',
  hint: 'For a server that is not running yet.',
};

/** One in a variable is kept as a stored one is, so that it too must be given again for a new address. */
export const keptHeaders = (headers?: Record<string, string>) =>
  headers && Object.fromEntries(Object.keys(headers).map((name) => [name, KEPT_SECRET]));

export const textOfDefinition = ({ definition }: { definition: object }): string =>
  `${JSON.stringify(definition, null, 2)}\n`;
