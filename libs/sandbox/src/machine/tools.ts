import type { Machine } from './machine';
import { findProgram } from './paths';

const WELL_KNOWN = [
  ...['node', 'npm', 'pnpm', 'yarn', 'bun', 'deno', 'python3', 'python', 'pip', 'uv', 'poetry', 'conda'],
  ...[
    'go',
    'cargo',
    'java',
    'mvn',
    'gradle',
    'dotnet',
    'ruby',
    'php',
    'gcc',
    'g++',
    'clang',
    'make',
    'cmake',
  ],
  ...['git', 'rg', 'jq', 'curl'],
];

/** The well-known tools on the sandbox's PATH. None of them is run. */
export function describeTools({ env }: Pick<Machine, 'env'>): string[] {
  const folders = env.PATH?.split(':') ?? [];
  return WELL_KNOWN.filter((name) => findProgram(folders, name));
}
