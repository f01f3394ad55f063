import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk';
import { execa } from 'execa';
import type { Launch } from '@convoke/worker-runner/presets/launch';

/** What an agent last wrote, and the time from its start to the end of its prompt. */
export interface Worked {
  text: string;
  ms: number;
}

/** Runs an agent with no sandbox and no proxy, in a new folder of these files, and allows all that it asks. */
export async function runBare(
  launch: Launch,
  home: string,
  files: Record<string, string>,
  task: string,
): Promise<Worked> {
  const cwd = await mkdtemp(join(tmpdir(), 'convoke-bare-'));
  await mkdir(home, { recursive: true });
  for (const [path, content] of Object.entries(files)) await writeFile(join(cwd, path), content);
  const startMs = performance.now();
  const child = execa(launch.command, launch.args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: home, ...launch.env },
    extendEnv: false,
    detached: true,
    buffer: { stdout: false },
    reject: false,
  });
  let text = '';
  const connection = client({ name: 'bench' })
    .onNotification('session/update', ({ params: { update } }) => {
      if (update.sessionUpdate === 'tool_call') text = '';
      if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
        text += update.content.text;
    })
    .onRequest('session/request_permission', ({ params: { options } }) => ({
      outcome: {
        outcome: 'selected',
        optionId: options.find(({ kind }) => kind === 'allow_once')?.optionId ?? '',
      },
    }))
    .connect(
      ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>),
    );
  try {
    const { agent } = connection;
    await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
    const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });
    await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: task }] });
    const ms = performance.now() - startMs;
    // The SDK hands over an answer sooner than the updates that came just before it.
    await new Promise(setImmediate);
    return { text, ms };
  } finally {
    connection.close();
    // An agent's children may outlive it, so its whole group is ended.
    if (child.pid && child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
    const { stderr } = await child;
    if (!text) console.error(stderr);
    await rm(cwd, { recursive: true, force: true });
  }
}
