// Changes to packages that shorten a process's start.
import { readFile } from 'node:fs/promises';
import { runInNewContext } from 'node:vm';
import { isDeepStrictEqual } from 'node:util';
import type { Plugin, PluginBuild } from 'esbuild';

const PRICES = /^const (\w+) = (\[\n.+?\n\])/s;
const NEST_TRANSPORT = /@nestjs.microservices.(server|client).\1-(grpc|kafka|mqtt|nats|redis|rmq|tcp)\.js$/;

/** The price list is data written as code, and JSON is read several times faster. */
function pricesAsJson(bundler: PluginBuild): void {
  bundler.onLoad({ filter: /@pydantic.genai-prices.dist.index\.js$/ }, async ({ path }) => {
    const source = await readFile(path, 'utf8');
    const [whole, name, literal] = PRICES.exec(source) ?? [];
    const prices: unknown = literal && structuredClone(runInNewContext(literal));
    if (!whole || !isDeepStrictEqual(JSON.parse(JSON.stringify(prices)), prices))
      throw new Error('The price list is no longer plain data at the top of its file. Mend pricesAsJson.');
    const json = JSON.stringify(JSON.stringify(prices));
    return { contents: `const ${name} = JSON.parse(${json})${source.slice(whole.length)}` };
  });
}

const refusal = (what: string) => `throw new Error(${JSON.stringify(`${what} is left out of this build`)});`;

/** Events travel by `StreamsTransport`. Nest's factories import its seven own transports all the same. */
function withoutNestTransports(bundler: PluginBuild): void {
  bundler.onLoad({ filter: /@nestjs.microservices.(server|client).\w+-\w+\.js$/ }, async ({ path }) => {
    if (!NEST_TRANSPORT.test(path)) return undefined;
    const classes = (await readFile(path, 'utf8')).match(/(?<=^export class )\w+/gm) ?? [];
    return {
      contents: classes.map((name) => `export class ${name} { constructor() { ${refusal(name)} } }`).join(''),
    };
  });
}

/** Convoke's queues are in Redis, and its schedules are not BullMQ's. */
function withoutBullExtras(bundler: PluginBuild): void {
  bundler.onLoad({ filter: /bullmq.dist.esm.postgres.index\.js$/ }, () => ({ contents: 'export {};' }));
  bundler.onResolve({ filter: /^cron-parser$/ }, ({ path, importer }) =>
    /node_modules.bullmq/.test(importer) ? { path, namespace: 'left-out' } : undefined,
  );
  bundler.onLoad({ filter: /^cron-parser$/, namespace: 'left-out' }, () => ({
    contents: `export const CronExpressionParser = { parse() { ${refusal('cron-parser')} } };`,
  }));
}

export const quickStart: Plugin = {
  name: 'quick-start',
  setup(bundler) {
    for (const change of [pricesAsJson, withoutNestTransports, withoutBullExtras]) change(bundler);
  },
};
