// The loop that one would write by hand on the `openai` client. It stores nothing.
import OpenAI from 'openai';
import { z } from 'zod';
import { delegate, FILES, LEAD, listFiles, WORKER } from './team.mjs';

export function open({ modelUrl }) {
  const client = new OpenAI({ baseURL: modelUrl, apiKey: 'none' });

  function agent(prompt, { schema, ...tool }, use) {
    const tools = [{ type: 'function', function: { ...tool, parameters: z.toJSONSchema(schema) } }];
    return async (task) => {
      const messages = [
        { role: 'system', content: prompt },
        { role: 'user', content: task },
      ];
      for (;;) {
        const [{ message }] = (await client.chat.completions.create({ model: 'bench', messages, tools }))
          .choices;
        if (!message.tool_calls) return message.content;
        const results = message.tool_calls.map(async ({ id, function: call }) => ({
          role: 'tool',
          tool_call_id: id,
          content: await use(JSON.parse(call.arguments)),
        }));
        messages.push(message, ...(await Promise.all(results)));
      }
    };
  }

  const worker = agent(WORKER, listFiles, () => FILES);
  return agent(LEAD, delegate, ({ task }) => worker(task));
}
