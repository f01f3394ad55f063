import type { Streams } from '@convoke/sdk';
// The whole client would have the worker load every schema, while the first page is being drawn.
import { followEvents } from '@convoke/sdk/event-stream';

const MAX_CLAIMS = 5000;

export type FeedEvent = Streams['GET /v1/events'];

export type ToHub =
  | { type: 'join'; token: string }
  | { type: 'leave' }
  /** Asks to be the one window that acts on each of these. */
  | { type: 'claim'; ids: string[] };

export type FromHub =
  | { type: 'events'; events: FeedEvent[] }
  | { type: 'broken'; refused: boolean }
  | { type: 'granted'; ids: string[] }
  | { type: 'beat' };

type Member = (message: FromHub) => void;

/** One connection to the gateway, for all the windows that hold one token. */
class SharedStream {
  readonly members = new Set<Member>();
  readonly closing = new AbortController();
  /** What tells a window that joins late how the connection stands. */
  greeting: FromHub | undefined;
  private readonly claimed = new Set<string>();
  private untold: FeedEvent[] = [];

  constructor(token: string) {
    void this.follow(token);
  }

  claim(ids: string[]): string[] {
    const granted = ids.filter((id) => !this.claimed.has(id) && this.claimed.add(id));
    for (const oldest of this.claimed) if (this.claimed.size > MAX_CLAIMS) this.claimed.delete(oldest);
    return granted;
  }

  private async follow(token: string): Promise<void> {
    const { signal } = this.closing;
    let refused = false;
    const open = async (_: unknown, dropped: AbortSignal) => {
      refused = false;
      const headers = { Authorization: `Bearer ${token}` };
      const response = await fetch('/v1/events?changes=true', { headers, signal: dropped });
      refused = response.status === 401;
      if (!response.ok) throw new Error(`The feed answered ${response.status}`);
      return response;
    };
    for await (const event of followEvents<FeedEvent>(open, { signal })) {
      if (event.type === 'disconnected') {
        this.flush();
        this.tell((this.greeting = { type: 'broken', refused }));
        continue;
      }
      if (event.type === 'ready') this.greeting = { type: 'events', events: [event] };
      // A burst is one message, and so one render in each window.
      if (this.untold.push(event) === 1) setTimeout(() => this.flush());
    }
  }

  private flush(): void {
    if (this.untold.length > 0) this.tell({ type: 'events', events: this.untold });
    this.untold = [];
  }

  private tell(message: FromHub): void {
    for (const member of this.members) member(message);
  }
}

/** By token, so that during a change of user no window hears what is meant for the other. */
const streams = new Map<string, SharedStream>();

/** Serves one window. Returns what takes its messages. */
export function serveWindow(member: Member): (message: ToHub) => void {
  let token = '';
  return (message) => {
    const current = streams.get(token);
    if (message.type === 'claim') return member({ type: 'granted', ids: current?.claim(message.ids) ?? [] });
    if (current?.members.delete(member) && current.members.size === 0) {
      current.closing.abort();
      streams.delete(token);
    }
    token = message.type === 'join' ? message.token : '';
    if (!token) return;
    const stream = streams.get(token) ?? new SharedStream(token);
    streams.set(token, stream);
    stream.members.add(member);
    if (stream.greeting) member(stream.greeting);
  };
}
