import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { transform, type Options } from '@swc/core';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { root } from '../root';
import { quickStart } from './start-up';

/** Changes a source file on its way into the bundle. */
export type Edit = (path: string, source: string) => string;

/** esbuild alone emits no decorator metadata, and Nest would silently inject nothing. */
const swc = (edit: Edit = (_, source) => source): Plugin => ({
  name: 'swc',
  async setup(bundler) {
    const options = {
      ...(JSON.parse(await readFile(join(root, '.swcrc'), 'utf8')) as Options),
      swcrc: false,
    };
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: (await transform(edit(path, await readFile(path, 'utf8')), { ...options, filename: path }))
        .code,
    }));
  },
});

/** Nest and its relatives can load these, and Convoke never has them do so. */
const UNUSED =
  /^(@fastify\/|@grpc\/|@nats-io\/|@mikro-orm\/|@nestjs\/(axios|mongoose|sequelize|typeorm|websockets)|(amqp-connection-manager|amqplib|class-transformer|class-validator|kafkajs|mqtt|nats|pg|redis)($|\/))/;
const unused: Plugin = {
  name: 'unused',
  setup: (bundler) => bundler.onResolve({ filter: UNUSED }, () => ({ external: true })),
};

/** Feishu's SDK reads `__dirname` as it loads, only to find its own version, and an ES module has none. */
const lark: Plugin = {
  name: 'lark',
  setup: (bundler) =>
    bundler.onLoad({ filter: /@larksuiteoapi.node-sdk.lib.index\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replaceAll('__dirname', "'/'"),
    })),
};

/** JSON is read faster as a string than as code, and costs next to nothing where it is never asked for. */
const json: Plugin = {
  name: 'json',
  setup: (bundler) =>
    bundler.onLoad({ filter: /node_modules.+\.json$/ }, async ({ path }) => {
      const text = JSON.stringify(JSON.parse(await readFile(path, 'utf8')));
      return { contents: `module.exports = JSON.parse(${JSON.stringify(text)});` };
    }),
};

/** Zod's messages in other languages are half of its size, and every process would parse them as it starts. */
const english: Plugin = {
  name: 'english',
  setup: (bundler) =>
    bundler.onLoad({ filter: /node_modules.zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

const NAMING = /var __name=\(target,\s*value\)=>/;

/**
 * Some packages look at the names of classes, so the bundle keeps names. It would also name each arrow function every
 * time that one is made, which costs a busy service 3% of its time.
 */
async function nameOnlyClasses(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const text = await readFile(join(folder, name), 'utf8');
    if (NAMING.test(text))
      return writeFile(join(folder, name), text.replace(NAMING, '$&!target.prototype?target:'));
  }
  throw new Error('esbuild keeps names in another way now. Mend nameOnlyClasses.');
}

/** Under Node these packages offer only CommonJS, of which nothing unused can be left out. */
const ES_MODULES = { rxjs: './node_modules/rxjs/dist/esm', bullmq: './node_modules/bullmq/dist/esm' };

const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";

const bundle = ({ edit, ...options }: BuildOptions & { edit?: Edit }) =>
  build({
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    keepNames: true,
    banner: { js: REQUIRE },
    plugins: [swc(edit), unused, lark, json, english, quickStart],
    alias: ES_MODULES,
    logLevel: 'error',
    ...options,
  });

/** The command line and the six services. */
export async function bundleProgram(outdir: string, edit?: Edit): Promise<void> {
  const services = (await readdir(join(root, 'apps'))).filter((app) => app !== 'cli' && app !== 'dashboard');
  await bundle({
    entryPoints: {
      convoke: 'apps/cli/src/convoke.ts',
      embedded: 'apps/cli/src/embedded.ts',
      ...Object.fromEntries(services.map((name) => [`services/${name}`, `apps/${name}/src/index.ts`])),
    },
    outdir,
    edit,
    chunkNames: 'chunks/[name]-[hash]',
    // The command line starts without Nest, and a service without the SDKs that it does not use.
    splitting: true,
    minifyWhitespace: true,
    lineLimit: 200,
  });
  await nameOnlyClasses(resolve(root, outdir, 'chunks'));
  // It runs inside a sandbox, which sees this one file of Convoke.
  await bundle({ entryPoints: ['libs/sandbox/src/supervisor/main.ts'], outfile: `${outdir}/supervisor.mjs` });
}
