import type { McpServer, Run } from '@convoke/contracts';
import { Secrets } from '@convoke/platform';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { McpClient } from './client';
import { resolvedServer } from './credentials';

const IDLE_MS = 5 * 60_000;
const MAX_IDLE = 64;

interface Connection {
  client: Promise<McpClient>;
  users: number;
}

/** One connection for each server and conversation, since a server can remember what it was told. */
@Injectable()
export class McpConnections implements OnApplicationShutdown {
  private readonly open = new Map<string, Connection>();
  private readonly idle = new LRUCache<string, true>({
    max: MAX_IDLE,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    dispose: (_, key, reason) => void (reason === 'delete' || this.close(key)),
  });

  constructor(private readonly secrets: Secrets) {}

  async use<T>(stored: McpServer, run: Run, work: (client: McpClient) => Promise<T>): Promise<T> {
    // A run with other credentials, or a replaced one, gets a connection of its own.
    const server = resolvedServer(stored, this.secrets);
    const key = JSON.stringify([server, run.conversation_key]);
    const connection = this.open.get(key) ?? this.connect(server, key);
    this.idle.delete(key);
    connection.users++;
    try {
      return await work(await connection.client);
    } catch (error) {
      // An HTTP server that has restarted refuses the old session for ever, so the next call starts another.
      if (server.url && connection.users === 1 && this.open.get(key) === connection) void this.close(key);
      throw error;
    } finally {
      if (--connection.users === 0 && this.open.get(key) === connection) this.idle.set(key, true);
    }
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.open.keys()].map((key) => this.close(key)));
    this.idle.clear();
  }

  private connect(server: McpServer, key: string): Connection {
    const forget = () => void (this.open.get(key) === connection && this.open.delete(key));
    const client = import('./client').then(({ connectTo }) =>
      connectTo(server, (text) => this.secrets.redact(text)),
    );
    const connection: Connection = { client, users: 0 };
    client.then((connected) => (connected.onclose = forget), forget);
    this.open.set(key, connection);
    return connection;
  }

  private async close(key: string): Promise<void> {
    const connection = this.open.get(key);
    this.open.delete(key);
    await connection?.client.then((client) => client.close()).catch(() => {});
  }
}
