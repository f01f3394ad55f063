import { defineTool, WEB_FETCH } from '@convoke/agent';

export const webFetch = defineTool({
  ...WEB_FETCH,
  async run({ url }, { team, signal }) {
    const [{ download }, { readable }] = await Promise.all([import('./download'), import('./readable')]);
    const page = await download(url, team.web, signal);
    if (page.status >= 400) return { failed: true, output: `${page.url.href} answered ${page.status}.` };
    return { output: `Fetched ${page.url.href}\n\n${await readable(page)}` };
  },
});
