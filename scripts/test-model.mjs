// Gives a small open-weights model a job in which it must delegate, use a tool and pass a check, and prints the transcript.
// Usage: npm run test:model [-- model]
import { setUp } from './set-up.mjs';

setUp();
const { startModelServer } = await import('./model-server.mjs');
const { withServer } = await import('./serving.mjs');
const { EventSourceParserStream } = await import('eventsource-parser/stream');

const TASK =
  'Delegate to writer the task "Write the word hello to greeting.txt", with the check "grep -qi hello greeting.txt".';

const teamFor = ({ url, name }) => ({
  name: 'greeters',
  models: {
    default_model: `local/${name}`,
    providers: {
      local: { base_url: url, context_window: 8192, max_output_tokens: 300, options: { temperature: 0 } },
    },
  },
  agents: [
    { name: 'lead', role: 'lead' },
    { name: 'writer', goal: 'Write files.', allowed_tools: ['run_command'] },
  ],
  budget: { max_tokens: 40_000, max_duration: '15m' },
});

function show({ type, data }) {
  if (type === 'model.replied') {
    const calls = data.calls.map(({ name, arguments: args }) => `${name} ${args}`);
    console.log(
      `${data.agent} (${data.usage.input_tokens} tokens in): ${[data.text, ...calls].join(' ').trim()}`,
    );
  }
  if (type === 'tool.finished') console.log(`  ${data.tool} ${data.outcome}: ${data.output}`);
  if (type === 'model.failed') console.log(`  ${data.reason}`);
}

async function play({ url, token }, team) {
  const call = (path, init) =>
    fetch(`${url}/v1/${path}`, { ...init, headers: { Authorization: `Bearer ${token}` } });
  const { id } = await (
    await call('runs', { method: 'POST', body: JSON.stringify({ definition: team, task: TASK }) })
  ).json();
  const events = [];
  const stream = (await call(`runs/${id}/events`)).body.pipeThrough(new globalThis.TextDecoderStream());
  for await (const { data } of stream.pipeThrough(new EventSourceParserStream())) {
    const event = JSON.parse(data);
    events.push(event);
    show(event);
    if (['run.paused', 'approval.opened'].includes(event.type)) break;
  }
  const saw = (type, holds) => events.some((event) => event.type === type && holds(event.data));
  return {
    delegated: saw('task.changed', ({ task }) => task.status === 'in_progress'),
    'used a tool': saw(
      'tool.finished',
      (data) => data.task && data.tool !== 'check' && data.outcome === 'ok',
    ),
    'passed a check': saw('task.judged', ({ evidence }) => evidence.kind === 'check' && evidence.passed),
    completed: saw('run.ended', ({ status }) => status === 'completed'),
  };
}

const model = await startModelServer({ model: process.argv[2] });
try {
  const reached = await withServer([], (server) => play(server, teamFor(model)));
  console.log(`\n${model.name}`);
  for (const [step, done] of Object.entries(reached)) console.log(`  ${step}: ${done ? 'yes' : 'no'}`);
  if (!Object.values(reached).every(Boolean)) process.exitCode = 1;
} finally {
  await model.stop();
}
