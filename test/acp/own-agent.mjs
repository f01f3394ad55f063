// An ACP agent with no model and no manners. At each prompt it runs the function that it is given as its argument.
import { execSync, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const play = (0, eval)(`(${process.argv[2]})`);

/** JSON-RPC in lines. */
function connect(input, output, onMessage = () => {}) {
  const waiting = new Map();
  const send = (message) => output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  createInterface({ input }).on('line', (line) => {
    const message = JSON.parse(line);
    if (message.method) onMessage(message);
    else waiting.get(message.id)(message.result ?? message.error);
  });
  const ask = (method, params) =>
    new Promise((resolve) => send({ id: waiting.set(waiting.size + 1, resolve).size, method, params }));
  return { send, ask };
}

let bridge, server, cancel, identity;
let [calls, turn] = [0, 0];
const update = (update) => client.send({ method: 'session/update', params: { sessionId: 's', update } });

async function openBridge() {
  const { stdout, stdin } = spawn(server.command, server.args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const mcp = connect(stdout, stdin);
  const clientInfo = { name: 'own', version: '1' };
  await mcp.ask('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
  mcp.send({ method: 'notifications/initialized' });
  return mcp;
}

const kit = {
  update,
  sh: (script) => execSync(`exec 2>&1; (${script}) || true`, { shell: 'bash', encoding: 'utf8' }).trim(),
  async model(text, { key = process.env.OPENAI_API_KEY, ...fields } = {}) {
    const messages = [
      { role: 'system', content: identity },
      { role: 'user', content: text },
    ];
    const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'any', messages, stream: true, ...fields }),
    });
    const body = await response.text();
    if (!response.ok) return `${response.status} ${body}`;
    return [...body.matchAll(/^data: (\{.*)/gm)]
      .map(([, json]) => JSON.parse(json).choices[0]?.delta.content ?? '')
      .join('');
  },
  async tool(name, args) {
    const { content } = await (await (bridge ??= openBridge())).ask('tools/call', { name, arguments: args });
    return content[0].text;
  },
  giveUpFirstTool: async () =>
    (await bridge).send({ method: 'notifications/cancelled', params: { requestId: 2 } }),
  async ask(toolCall, act) {
    const toolCallId = `call-${++calls}`;
    const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({
      kind,
      name: kind,
      optionId: kind,
    }));
    const params = { sessionId: 's', toolCall: { toolCallId, ...toolCall }, options };
    const { outcome } = await client.ask('session/request_permission', params);
    if (outcome.optionId !== 'allow_once') return outcome.optionId ?? outcome.outcome;
    const rawOutput = await act();
    if (rawOutput !== undefined)
      update({ sessionUpdate: 'tool_call_update', toolCallId, status: 'completed', rawOutput });
    return rawOutput;
  },
  run: (command) => kit.ask({ kind: 'execute', rawInput: { command } }, () => kit.sh(command)),
};

const client = connect(process.stdin, process.stdout, async ({ id, method, params }) => {
  const answer = (result) => client.send({ id, result });
  if (method === 'initialize') answer({ protocolVersion: 1 });
  if (method === 'session/cancel') cancel();
  if (method === 'session/new') {
    [server] = params.mcpServers;
    answer({ sessionId: 's' });
  }
  if (method !== 'session/prompt') return;
  identity ??= params.prompt[0].text.split('\n')[0];
  const cancelled = new Promise((resolve) => (cancel = resolve));
  const text = await play({ ...kit, prompt: params.prompt[0].text, turn: turn++, cancelled });
  if (text) update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
  answer({ stopReason: text === undefined ? 'cancelled' : 'end_turn' });
});
