import { Bus } from '@convoke/bus';
import { CHAT_KINDS, CHAT_PLATFORMS, Problem } from '@convoke/contracts';
import { appliedTeams } from '@convoke/domain/definitions';
import { parseListen, Readiness, Settings } from '@convoke/platform';
import { readAtMost } from '@convoke/workspace';
import { Controller, HttpCode, Param, Post, Req, SetMetadata } from '@nestjs/common';
import type { Request } from 'express';
import { Channels } from './channels';
import { InboundSinks } from './inbound-sinks';
import { hasTrial, mayTry, trialChannel, trialMessage } from './trial';

const MAX_HOOK_BYTES = 2 ** 20;
const WEBHOOK_KINDS: string[] = CHAT_KINDS.filter((kind) => CHAT_PLATFORMS[kind].webhookSecrets);

/** These take no token: each platform proves itself in its own way. */
@Controller('webhooks')
@SetMetadata(Readiness.OPEN, true)
export class WebhooksController {
  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
    private readonly sinks: InboundSinks,
    private readonly settings: Settings,
  ) {}

  @Post(':kind{/:name}')
  @HttpCode(200)
  async receive(
    @Param('kind') kind: string,
    @Param('name') name: string | undefined,
    @Req() http: Request,
  ): Promise<object> {
    if (!WEBHOOK_KINDS.includes(kind) || this.bus.options.attachedOnly)
      throw new Problem('not_found', 'There is no such webhook.');
    const body = await readAtMost(http, MAX_HOOK_BYTES, 'The body');
    const ofKind = (await this.channels.all()).filter((each) => each.kind === kind);
    const enabled = ofKind.filter(
      (each) => each.enabled && (!name || each.name.toLowerCase() === name.toLowerCase()),
    );
    if (
      enabled.length === 0 &&
      !name &&
      hasTrial(kind) &&
      mayTry(parseListen(this.settings.values.CONVOKE_LISTEN).host, http)
    ) {
      await this.sinks
        .of(
          trialChannel(kind, await appliedTeams(this.bus), Boolean(this.settings.values.CONVOKE_PROFILE)),
          true,
        )
        .take(trialMessage(kind, body));
      return {
        trial: true,
        detail: `No ${kind} channel is enabled, so this is a trial. The reply goes to the gateway's log.`,
      };
    }
    const [channel, ...others] = enabled.filter(({ mode }) => mode === 'webhook');
    if (others.length > 0)
      throw new Problem(
        'not_found',
        `There are several ${kind} channels. Add the name of one: /webhooks/${kind}/<name>.`,
      );
    const reply =
      channel &&
      (await (
        await this.channels.platformOf(channel)
      ).webhook?.({ headers: http.headers, body }, this.sinks.of(channel)));
    if (!reply) throw new Problem('unauthenticated', `No ${kind} channel with "mode: webhook" takes this.`);
    return reply;
  }
}
