// The direction of imports. `npm run lint:imports` checks it.

/** From the bottom up. A lib imports only libs of the rows above its own. */
const LAYERS = [
  ['contracts'],
  ['network'],
  ['git', 'host', 'models', 'workspace'],
  ['secrets'],
  ['skills', 'teams'],
  ['bus'],
  ['domain'],
  ['platform', 'sandbox'],
  ['agent', 'mcp'],
];
const TEST_CODE = ['\\.(test|suite)\\.ts$', '^libs/testing/', '^test/', '^tools/'];

const libs = (names) => `^libs/(${names.join('|')})/`;
const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });
const importsOnly = (lib, below) =>
  forbid(
    `layer-${lib}`,
    `libs/${lib} may import only these libs: ${below.join(', ') || 'none'}.`,
    { path: libs([lib]), pathNot: TEST_CODE },
    { path: '^libs/', pathNot: libs([lib, ...below]) },
  );

/** The dashboard and users' programs take these libs with them. */
const packagesOnly = (lib, packages) =>
  forbid(
    `packages-${lib}`,
    `libs/${lib} may import only these packages: ${packages.join(', ')}.`,
    { path: libs([lib]), pathNot: TEST_CODE },
    { path: 'node_modules/', pathNot: `node_modules/(${packages.join('|')})/` },
  );

export default {
  forbidden: [
    forbid('no-circle', 'Move what both files need into a third. Types count too.', {}, { circular: true }),
    ...LAYERS.flatMap((row, index) => row.map((lib) => importsOnly(lib, LAYERS.slice(0, index).flat()))),
    importsOnly('sdk', ['contracts']),
    packagesOnly('contracts', ['zod']),
    packagesOnly('sdk', ['eventsource-parser', 'zod']),
    forbid(
      'path-into-project',
      'Import another project by its @convoke/ name.',
      { path: '^((?:apps|libs)/[^/]+|test|tools)/' },
      { path: '^(apps|libs)/', pathNot: '^$1/', dependencyTypesNot: ['aliased'] },
    ),
    forbid(
      'late-package',
      'In the bundle, a CommonJS package loses its named exports. Import a file of ours that imports it.',
      { path: '^(apps|libs)/', pathNot: ['^apps/dashboard/', '^libs/testing/'] },
      // The packages that it lets through are ES modules.
      {
        dynamic: true,
        pathNot: ['^(apps|libs)/', '(^|/)(@clack|@pydantic|openai|openid-client|unpdf)(/|$)'],
      },
    ),
    forbid(
      'lib-without-layer',
      'Give this lib a row in .dependency-cruiser.mjs.',
      { path: '^libs/', pathNot: libs([...LAYERS.flat(), 'sdk', 'testing']) },
      {},
    ),
    forbid('lib-to-app', 'A lib imports no app.', { path: '^libs/' }, { path: '^apps/' }),
    forbid(
      'app-to-app',
      'Apps share code through libs.',
      { path: '^apps/([^/]+)/' },
      { path: '^apps/', pathNot: '^apps/$1/' },
    ),
    forbid(
      'product-to-tests',
      'The product imports no test code.',
      { pathNot: TEST_CODE },
      { path: TEST_CODE },
    ),
    forbid(
      'tests-to-tools',
      'What both need belongs in test/support.',
      { pathNot: '^tools/' },
      { path: '^tools/' },
    ),
    forbid(
      'unresolved',
      'No rule can judge an import that leads nowhere.',
      {},
      { couldNotResolve: true, path: '^(\\.|@convoke/)' },
    ),
  ],
  options: {
    exclude: ['^test/projects/', '^tools/bench/peers/'],
    doNotFollow: 'node_modules',
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    skipAnalysisNotInRules: true,
  },
};
