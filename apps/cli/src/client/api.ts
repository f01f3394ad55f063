import { Problem, standingWithoutRedis } from '@convoke/contracts';
import { Client, type Streams } from '@convoke/sdk';
import { Home } from '../home';
import { connect, type Connection } from './connection';

/** How long a client that follows a run keeps trying to get back to its server. */
const RECONNECT_PATIENCE_MS = 60_000;
const RECONNECT_EVERY_MS = 500;

export type Update = Streams['GET /v1/runs/:run/events'];

/** The client, holding a server for as long as a command works. */
export class Api extends Client {
  private constructor(
    readonly home: Home,
    public connection: Connection,
  ) {
    super({
      server: () => this.connection,
      advice: 'Start it with `convoke serve`, or correct CONVOKE_URL.',
    });
  }

  static async use<T>(work: (api: Api) => Promise<T>, home = new Home()): Promise<T> {
    const api = new Api(home, await connect(home));
    try {
      return await work(api);
    } finally {
      await api.connection.leave();
    }
  }

  /** Attaches to a run until it ends or `signal` aborts, through restarts of the server and for as long as Redis is away. */
  async *attach(run: string, signal: AbortSignal): AsyncGenerator<Update> {
    let ended = false;
    let heardAt = Date.now();
    const updates = this.follow(
      'GET /v1/runs/:run/events',
      { run, attach: true },
      {
        signal,
        maxRetryMs: RECONNECT_EVERY_MS,
        beforeConnecting: async (isFirst) => void (isFirst || (await this.reconnect())),
      },
    );
    for await (const update of updates) {
      if (update.type !== 'disconnected') {
        ended = update.type === 'run.ended' || (ended && update.type !== 'run.retried');
        yield update;
        continue;
      }
      const { error, opened } = update;
      if (!error && ended) return;
      if (error instanceof Problem && error.kind !== 'unavailable') throw error;
      const lacksRedis = error?.message.startsWith('Redis ');
      if (lacksRedis) yield { type: 'standing', data: standingWithoutRedis('The server cannot use it.') };
      if (opened || lacksRedis) heardAt = Date.now();
      if (error && Date.now() - heardAt > RECONNECT_PATIENCE_MS) throw error;
    }
  }

  private async reconnect(): Promise<void> {
    const earlier = this.connection;
    this.connection = await connect(this.home);
    await earlier.leave();
  }
}
