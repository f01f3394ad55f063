import { Bus } from '@convoke/bus';
import {
  bindingSchema,
  CHANNEL_SECRETS,
  channelListSchema,
  channelNameSchema,
  channelSchema,
  channelsOf,
  messageOf,
  Problem,
  type Binding,
  type Channel,
  type Principal,
} from '@convoke/contracts';
import { etagOf } from '@convoke/domain/definitions';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Delete, Get, HttpCode, Param, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../../../api/access/access';
import { validated } from '../../../api/http/bodies';
import { Conditional, IfMatch, Tagged } from '../../../api/http/etags';
import { pageOfList, pageSchema, type Page } from '../../../api/http/paging';
import { Teams } from '../../../api/teams/teams';
import { Channels, sealChannel } from './channels';
import { holds } from './connections';
import { channelSpace } from '../chats/chat';

const bodySchema = channelSchema.partial({ name: true });

@Controller('v1')
export class ChannelsController {
  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
    private readonly teams: Teams,
    private readonly secrets: Secrets,
  ) {}

  @Get('channels')
  @Access('admin')
  async list(@Query({ schema: pageSchema }) page: Page) {
    const { items, next_cursor } = pageOfList(await this.channels.all(), ({ name }) => name, page);
    return { channels: await Promise.all(items.map((channel) => this.viewOf(channel))), next_cursor };
  }

  @Get('channels/:name')
  @Access('admin')
  @Tagged()
  async show(@Param('name') name: string) {
    const channel = await this.channels.named(name);
    if (!channel) throw new Problem('not_found', `There is no channel "${name}".`);
    return this.viewOf(channel);
  }

  @Put('channels/:name')
  @Access('admin')
  @Conditional()
  async put(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: bodySchema }) body: z.infer<typeof bodySchema>,
    @IfMatch() if_match?: string,
  ) {
    const channel = sealChannel({ ...body, name: validated(channelNameSchema, name) }, this.secrets);
    const { kind, team, agent } = channel;
    const action = (await this.channels.named(name)) ? 'channel.update' : 'channel.create';
    await this.teams.change(caller.name, {
      action: 'edit',
      edits: [{ edit: 'put_channel', channel, if_match }],
      audit: { action, subject: name, detail: { kind, team, agent } },
    });
    return this.show(name);
  }

  @Put('channels/:name/binding')
  @Access('admin')
  async move(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: bindingSchema }) to: Binding,
  ) {
    await this.teams.change(caller.name, {
      action: 'edit',
      edits: [{ edit: 'bind_channels', match: name, by_name: true, ...to }],
      audit: { action: 'channel.update', subject: name, detail: to },
    });
    return this.show(name);
  }

  @Get('channels/:name/dependents')
  @Access('admin')
  dependents(@Caller() caller: Principal, @Param('name') name: string) {
    return this.teams.dependents(caller.name, { edit: 'delete_channel', name });
  }

  @Delete('channels/:name')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  async remove(@Caller() caller: Principal, @Param('name') name: string, @IfMatch() if_match?: string) {
    await this.teams.edit(caller.name, 'channel.delete', name, { edit: 'delete_channel', name, if_match });
  }

  /** Tries the credentials of the channels in the body, or else of all. */
  @Post('channels/validate')
  @Access('admin')
  @HttpCode(200)
  async validate(@Body({ schema: channelListSchema }) body: z.infer<typeof channelListSchema>) {
    const judge = async (given: Channel) => {
      const { name, kind, enabled } = given;
      try {
        if (!enabled) return { name, kind, status: 'disabled', detail: '' };
        const channel = sealChannel(given, this.secrets);
        this.channels.listedIn(channel);
        return { name, kind, status: 'ok', detail: await (await this.channels.platformOf(channel)).check() };
      } catch (error) {
        return { name, kind, status: 'failed', detail: this.secrets.redact(messageOf(error)) };
      }
    };
    return {
      channels: await Promise.all((body.channels ?? (await this.channels.all())).map(judge)),
      next_cursor: null,
    };
  }

  /** Credentials are only said to be set. */
  private async viewOf(channel: Channel) {
    const { records, applied } = await this.teams.definitions();
    const hold = await this.bus.read.get(holds(channelSpace(channel.name)));
    const live = hold && hold.until > (await this.bus.read.clock()) ? hold : undefined;
    return {
      ...channel,
      ...Object.fromEntries(CHANNEL_SECRETS.map((field) => [field, undefined])),
      credentials: CHANNEL_SECRETS.filter((field) => channel[field]),
      status: channel.enabled ? (live?.status ?? 'connecting') : 'disabled',
      fault: live?.fault ?? null,
      file_of:
        applied.find((team) => channelsOf(team).some(({ name }) => name === channel.name))?.name ?? null,
      etag: etagOf(records.channels.get(channel.name.toLowerCase()) ?? channel),
    };
  }
}
