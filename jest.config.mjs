import { readFileSync } from 'node:fs';

const readJson = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), 'utf8'));
const { paths } = readJson('tsconfig.base.json').compilerOptions;

export default {
  roots: ['apps', 'libs', 'test'],
  modulePathIgnorePatterns: ['<rootDir>/test/projects/'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { ...readJson('.swcrc'), swcrc: false }] },
  moduleNameMapper: Object.fromEntries(
    Object.entries(paths).map(([name, [file]]) => [
      `^${name.replace('*', '(.+)')}$`,
      `<rootDir>/${file.replace('*', '$1')}`,
    ]),
  ),
  // With Jest's default, a late write to a global of a finished suite overflows the stack and fails the next suite.
  testEnvironmentOptions: { globalsCleanup: 'off' },
  testTimeout: 120_000,
  // Most tests wait on other processes, so even two cores have room for three.
  maxWorkers: 3,
};
