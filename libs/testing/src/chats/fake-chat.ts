export type Person = 'ann' | 'bob';
/** A person's direct chat with the bot, the one group, or a thread or topic in that group. */
export type Where = Person | 'group' | 'thread';

/** A message of the bot's, as a reader sees it. */
export interface Seen {
  id: string;
  where: Where;
  /** With its formatting taken off. The fake refuses formatting that the real platform would. */
  text: string;
  /** Those parts of `text` that are shown as code blocks. */
  code: string[];
  buttons: string[];
  file?: { name: string; bytes: Buffer };
  /** Whether the platform would notify anyone of being mentioned. */
  pings: boolean;
  edits: number;
  at: number;
}

export interface Said {
  /** `robot` is another bot. */
  from: Person | 'robot';
  /** By default, the sender's direct chat. */
  in?: 'group' | 'thread';
  text: string;
  /** Mentions the bot, as the platform's apps do. */
  mention?: boolean;
  file?: { name: string; bytes: Buffer };
}

/** A hosted chat service on loopback, for its official client to talk to. It refuses what the real one refuses. */
export interface FakeChat {
  /** The channel's kind, address and credentials. */
  channel: Record<string, unknown> & { kind: string };
  /** The platform's ids, as `allow_from` takes them. */
  ids: Record<Person | 'group', string>;
  /** Text that would notify everyone and Ann, if it were sent as it is. */
  pingingText: string;
  seen: Seen[];
  /** What it refused as malformed. A test should end with none. */
  refusals: string[];
  /** Where its webhooks go, if it uses any. */
  gateway: string;
  /** How many connections, or polls, are receiving from it now. Undefined with webhooks. */
  listeners(): number | undefined;
  /** Resolves once the bot has acknowledged it, however many tries that takes, to what delivers the same again. */
  say(said: Said): Promise<() => Promise<void>>;
  /** The same, for a button. */
  press(from: Person, message: Seen, label: string): Promise<void>;
  /** For the next new text message: refuses it with a wait of one second, or takes it and then cuts the connection. */
  failNext(how: 'rate limit' | 'lost reply'): void;
  /** When it last refused a message for its rate. */
  limitedAt?: number;
  stop(): Promise<void>;
}
