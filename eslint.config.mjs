import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import ts from 'typescript-eslint';

export default ts.config(
  { ignores: ['dist', '.nx', 'examples', 'skills', 'test/projects'] },
  js.configs.recommended,
  {
    files: ['**/*.mjs'],
    languageOptions: {
      globals: Object.fromEntries(
        ['process', 'console', 'URL', 'fetch', 'crypto'].map((name) => [name, 'readonly']),
      ),
    },
  },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { '@nx': nx },
    rules: {
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      '@typescript-eslint/no-unused-vars': [
        'error',
        { ignoreRestSiblings: true, argsIgnorePattern: '^_', varsIgnorePattern: '^_' },
      ],
      '@nx/enforce-module-boundaries': [
        'error',
        {
          // The benchmarks and trials use the tests' clients and scripts.
          allow: ['^(\\.\\./)+test/'],
          checkDynamicDependenciesExceptions: ['@convoke/.*'],
          ignoredCircularDependencies: [['testing', '*']],
          depConstraints: [
            {
              sourceTag: 'contracts',
              onlyDependOnLibsWithTags: [],
              allowedExternalImports: ['zod', '@jest/globals'],
            },
            {
              sourceTag: 'sdk',
              onlyDependOnLibsWithTags: ['contracts'],
              allowedExternalImports: ['eventsource-parser', 'zod', '@jest/globals'],
            },
            { sourceTag: 'lib', onlyDependOnLibsWithTags: ['contracts', 'lib'] },
            { sourceTag: 'app', onlyDependOnLibsWithTags: ['contracts', 'sdk', 'lib'] },
            { sourceTag: 'test', onlyDependOnLibsWithTags: ['contracts', 'sdk', 'lib', 'app'] },
          ],
        },
      ],
    },
  },
  {
    files: ['{apps,libs}/**/*.ts'],
    ignores: ['libs/testing/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          // The packages that it lets through are ES modules.
          selector: 'ImportExpression > Literal[value!=/^(\\.|@convoke|@clack|@pydantic|(openai|unpdf)$)/]',
          message:
            'In the bundle, a CommonJS package loses its named exports. Import a file of ours that imports it.',
        },
      ],
    },
  },
);
