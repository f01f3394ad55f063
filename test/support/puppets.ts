import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { call, until, type Asked, type Reply } from '@convoke/testing';
import { atEnd } from './clean-up';
import { shell } from './plays';

/** An agent whose replies a test gives one at a time, so that it can put several agents' steps in any order. */
export class Puppet {
  private waiting: { news: string; reply: (reply: Reply) => void } | undefined;

  readonly script = ({ news }: Asked): Promise<Reply> =>
    new Promise((reply) => (this.waiting = { news, reply }));

  /** Waits for its next turn, and returns what it has been told. */
  async heard(): Promise<string> {
    return (await until('the agent is asked', () => this.waiting)).news;
  }

  async say(reply: Reply): Promise<void> {
    await this.heard();
    this.waiting?.reply(reply);
    this.waiting = undefined;
  }

  /** Returns the results, which are recorded by then. */
  async does(calls: Reply): Promise<string> {
    await this.say(calls);
    return this.heard();
  }

  /** Runs a command, and holds it before its end. The agent needs the network. Returns what lets it end. */
  async begins(command: string): Promise<() => Promise<string>> {
    const { wait, reached } = await gate();
    await this.say(shell(`${command}\n${wait}`));
    const open = await reached;
    return () => (open(), this.heard());
  }

  /** Has a background command do its work after the call that starts it has been recorded. */
  async doesInBackground(command: string): Promise<void> {
    const [start, end] = [await gate(), await gate()];
    await this.does(
      call('run_command', { command: `${start.wait}\n${command}\n${end.wait}`, background: true }),
    );
    (await start.reached)();
    (await end.reached)();
  }
}

/** A line of bash that waits on a loopback port until the test lets it go on. */
async function gate(): Promise<{ wait: string; reached: Promise<() => void> }> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(() => void server.close());
  const connected = once(server, 'connection') as Promise<[Socket]>;
  return {
    wait: `read -r </dev/tcp/127.0.0.1/${(server.address() as AddressInfo).port}`,
    reached: connected.then(
      ([socket]) =>
        () =>
          void socket.on('error', () => {}).end('\n'),
    ),
  };
}
