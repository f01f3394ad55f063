import { defineTool, WEB_SEARCH, type Tool } from '@convoke/agent';
import { durationMs, messageOf, oneLine, Problem, type Web } from '@convoke/contracts';
import type { Secrets } from '@convoke/platform';
import { withoutLogin } from '@convoke/secrets';
import { readAtMost } from '@convoke/workspace';
import { z } from 'zod';

const MAX_RESULTS = 10;
const MAX_REPLY_BYTES = 5 * 2 ** 20;
const BRAVE = 'https://api.search.brave.com';

const hits = z.array(
  z.object({
    url: z.string(),
    title: z.string().nullish(),
    content: z.string().nullish(),
    description: z.string().nullish(),
  }),
);
const replySchema = z.object({ results: hits.optional(), web: z.object({ results: hits }).optional() });

/** The engine's address is the administrator's choice, so it may be a private one. */
export const webSearch = (secrets: Secrets): Tool =>
  defineTool({
    ...WEB_SEARCH,
    async run({ query }, { team: { web }, signal }) {
      const {
        kind,
        base_url = BRAVE,
        api_key = kind === 'brave' ? 'env:BRAVE_API_KEY' : undefined,
      } = web.search as NonNullable<Web['search']>;
      const { url, headers: login } = withoutLogin(secrets.resolve(base_url, { api_key }));
      const base = url.href.replace(/(\/res\/v1\/web)?(\/search)?\/?$/, '');
      const key = api_key && secrets.resolve(api_key);
      const q = encodeURIComponent(query);
      const [address, credentials] =
        kind === 'brave'
          ? [
              `${base}/res/v1/web/search?q=${q}&count=${MAX_RESULTS}&text_decorations=false`,
              { 'X-Subscription-Token': key ?? '' },
            ]
          : [`${base}/search?q=${q}&format=json`, key && { Authorization: `Bearer ${key}` }];
      const late = AbortSignal.timeout(durationMs(web.timeout));
      try {
        const response = await fetch(address, {
          headers: { Accept: 'application/json', ...login, ...credentials },
          signal: AbortSignal.any([signal, late]),
        });
        const advice =
          kind === 'searxng' && response.status === 403 ? ': add json to search.formats in its settings' : '';
        if (!response.ok) throw new Error(`it answered ${response.status}${advice}`);
        const reply = replySchema.parse(
          JSON.parse((await readAtMost(response.body, MAX_REPLY_BYTES, 'Its reply')).toString()),
        );
        const found = (reply.web?.results ?? reply.results ?? []).slice(0, MAX_RESULTS);
        const lines = found.map(
          ({ title, url, content, description }) =>
            `${oneLine(title ?? '', 200)}\n${url}\n${oneLine(content ?? description ?? '', 500)}`,
        );
        return { output: lines.join('\n\n') || 'Nothing was found.' };
      } catch (error) {
        if (late.aborted)
          throw new Problem('invalid', `The search engine did not answer within ${web.timeout}.`);
        throw new Problem(
          'invalid',
          `The search engine failed: ${oneLine(messageOf((error as Error).cause ?? error), 300)}`,
        );
      }
    },
  });
