// OpenAI Agents JS, with its tracing off. It stores nothing.
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { delegate, FILES, LEAD, listFiles, WORKER } from './team.mjs';

export function open({ modelUrl }) {
  setTracingDisabled(true);
  const runner = new Runner({
    modelProvider: new OpenAIProvider({ baseURL: modelUrl, apiKey: 'none', useResponses: false }),
  });

  function agent(name, instructions, { schema, ...rest }, execute) {
    const tools = [tool({ ...rest, parameters: schema, execute })];
    const defined = new Agent({ name, instructions, model: 'bench', tools });
    return async (task) => (await runner.run(defined, task)).finalOutput;
  }

  const worker = agent('worker', WORKER, listFiles, () => FILES);
  return agent('lead', LEAD, delegate, ({ task }) => worker(task));
}
