import { handleOf } from '../../core/platform/platform';

/** The bot's user and, with an application service, the agents'. */
export class OwnUsers {
  private readonly server: string;

  constructor(
    readonly bot: string,
    private readonly prefix: string | undefined,
  ) {
    this.server = bot.slice(bot.indexOf(':'));
  }

  localpartOf(agent: string): string {
    return `${this.prefix}${handleOf(agent)}`;
  }

  idOf(agent: string): string {
    return `@${this.localpartOf(agent)}${this.server}`;
  }

  /** The agent's handle. Anyone can take the prefix on another server. */
  agentOf(user: string): string | undefined {
    const at = user.indexOf(':');
    return this.prefix &&
      user !== this.bot &&
      user.startsWith(`@${this.prefix}`) &&
      user.slice(at) === this.server
      ? user.slice(1 + this.prefix.length, at)
      : undefined;
  }

  has(user: string): boolean {
    return user === this.bot || this.agentOf(user) !== undefined;
  }
}
