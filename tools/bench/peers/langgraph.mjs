// LangGraph with its Postgres checkpointer, writing each step before the next. Workers are subgraphs.
import { tool } from '@langchain/core/tools';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { delegate, FILES, LEAD, listFiles, WORKER } from './team.mjs';

export async function open({ modelUrl, databaseUrl }) {
  const saver = PostgresSaver.fromConnString(databaseUrl);
  await saver.setup();
  const model = new ChatOpenAI({ model: 'bench', apiKey: 'none', configuration: { baseURL: modelUrl } });

  function agent(prompt, definition, use, checkpointer) {
    const tools = [tool(use, definition)];
    const bound = model.bindTools(tools);
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('think', async ({ messages }) => ({
        messages: [await bound.invoke([{ role: 'system', content: prompt }, ...messages])],
      }))
      .addNode('tools', new ToolNode(tools))
      .addEdge(START, 'think')
      .addConditionalEdges('think', toolsCondition)
      .addEdge('tools', 'think')
      .compile({ checkpointer });
    return async (content, config) =>
      (await graph.invoke({ messages: [{ role: 'user', content }] }, config)).messages.at(-1).content;
  }

  const worker = agent(WORKER, listFiles, () => FILES);
  const lead = agent(LEAD, delegate, ({ task }, config) => worker(task, config), saver);
  return (task) => lead(task, { durability: 'sync', configurable: { thread_id: crypto.randomUUID() } });
}
