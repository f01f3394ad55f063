import {
  CloseCodes,
  WebSocketShard,
  type IContextFetchingStrategy,
  type WebSocketShardDestroyOptions,
} from '@discordjs/ws';
import type { WebSocket } from 'ws';

const CLOSE_WAIT_MS = 1000;

/**
 * A shard that connects once. The client's own reconnecting cannot be turned off or stopped,
 * and gives up the session after any network error. All of it begins with `destroy`.
 */
export class SingleUseShard extends WebSocketShard {
  constructor(
    strategy: IContextFetchingStrategy,
    private readonly lost: (why: WebSocketShardDestroyOptions) => void,
  ) {
    super(strategy, 0);
  }

  override destroy(why: WebSocketShardDestroyOptions = {}): Promise<void> {
    this.lost(why);
    return Promise.resolve();
  }

  /** Closing with 1000, as the client would, ends the session. */
  async leave(): Promise<void> {
    // The client leaves a socket open that is still connecting, and waits 30 s for a peer that has gone.
    const { connection } = this as unknown as { connection: WebSocket | null };
    connection?.on('error', () => {});
    const impatience = setTimeout(() => connection?.terminate(), CLOSE_WAIT_MS);
    await super.destroy({ code: CloseCodes.Resuming });
    clearTimeout(impatience);
    connection?.terminate();
  }
}
