import { defineTool } from '@convoke/agent';
import { z } from 'zod';

export const webFetch = defineTool({
  name: 'web_fetch',
  description: 'Fetch a web page or a PDF, as Markdown.',
  schema: z.object({ url: z.string().trim().max(8000) }),
  effect: 'read',
  repeatable: true,
  async run({ url }, { team, signal }) {
    const [{ download }, { readable }] = await Promise.all([import('./download'), import('./readable')]);
    const page = await download(url, team.web, signal);
    if (page.status >= 400) return { failed: true, output: `${page.url.href} answered ${page.status}.` };
    return { output: `Fetched ${page.url.href}\n\n${await readable(page)}` };
  },
});
