import { z } from 'zod';
import { declareTool } from './tool';

export const WEB_FETCH = declareTool({
  name: 'web_fetch',
  description: 'Fetch a web page or a PDF, as Markdown.',
  schema: z.object({ url: z.string().trim().max(8000) }),
  effect: 'read',
  roles: ['worker'],
  grant: 'web_fetch',
  repeatable: true,
});

export const WEB_SEARCH = declareTool({
  name: 'web_search',
  description: 'Search the web. Returns titles, addresses and snippets.',
  schema: z.object({ query: z.string().trim().min(1).max(400) }),
  effect: 'read',
  roles: ['worker'],
  grant: 'web_search',
  when: ({ team }) => Boolean(team.web.search),
  repeatable: true,
});

export const WEB_TOOLS = [WEB_FETCH, WEB_SEARCH];
