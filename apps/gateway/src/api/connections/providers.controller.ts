import {
  agentSchema,
  providerSchema,
  providerTestSchema,
  type Principal,
  type Provider,
  type ProviderView,
} from '@convoke/contracts';
import {
  etagOf,
  keptProvider,
  type Definitions,
  type ProviderRecord,
  type TeamRecord,
} from '@convoke/domain/definitions';
import { PRESET_NAMES } from '@convoke/models';
import { withoutCredentials, withProviderCredentials } from '@convoke/secrets';
import { requireSoundProvider } from '@convoke/teams';
import { Body, Controller, Get, HttpCode, Param, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { validated } from '../http/bodies';
import { Conditional, IfMatch } from '../http/etags';
import { pageSchema, type Page } from '../http/paging';
import { Teams } from '../teams/teams';
import { HeldController, holderSchema, type Holder } from './held.controller';
import { ModelTests } from './model-tests';

const namedSchema = z.object({ name: agentSchema.shape.name.regex(/^[^/]+$/, 'cannot hold "/"') });

@Controller('v1/providers')
export class ProvidersController extends HeldController<ProviderRecord, ProviderView> {
  constructor(
    teams: Teams,
    private readonly tests: ModelTests,
  ) {
    super(teams, 'provider');
  }

  @Get()
  @Access('admin')
  async list(@Query({ schema: pageSchema }) page: Page) {
    const { items, next_cursor } = await this.page(page);
    return { providers: items, next_cursor };
  }

  @Put(':name')
  @Access('admin')
  @Conditional()
  put(
    @Caller() caller: Principal,
    @Param('name') given: string,
    @Query({ schema: holderSchema }) { team }: Holder,
    @Body({ schema: providerSchema }) body: Provider,
    @IfMatch() if_match?: string,
  ) {
    const { name } = validated(namedSchema, { name: given });
    const provider = this.sealed(name, body);
    return this.write(caller, name, { edit: 'put_provider', team, name, provider, if_match });
  }

  /** Nothing is stored. */
  @Post(':name/test')
  @Access('admin')
  @HttpCode(200)
  async test(
    @Param('name') given: string,
    @Query({ schema: holderSchema }) { team }: Holder,
    @Body({ schema: providerTestSchema }) body: z.infer<typeof providerTestSchema>,
  ) {
    const definitions = await this.teams.definitions();
    const stored =
      body.provider || PRESET_NAMES.includes(given)
        ? this.findIn(definitions, definitions.team(team), given)
        : this.require(definitions, team, given);
    const { name } = stored ?? validated(namedSchema, { name: given });
    const provider = body.provider
      ? keptProvider(this.sealed(name, body.provider), stored?.definition)
      : stored?.definition;
    const model = `${name}/${body.model}`;
    await this.tests.require(model, provider ? { [name]: provider } : {});
    return { model };
  }

  private sealed(name: string, provider: Provider): Provider {
    requireSoundProvider(name, provider);
    return withProviderCredentials(provider, this.teams.sealField);
  }

  protected allOf(definitions: Definitions, team: TeamRecord) {
    return definitions.providersOf(team);
  }

  protected findIn(definitions: Definitions, team: TeamRecord, name: string) {
    return definitions.findProvider(team, name);
  }

  protected viewOf(team: TeamRecord, provider: ProviderRecord): ProviderView {
    const definition = withoutCredentials(withProviderCredentials(provider.definition, this.teams.sealField));
    return { ...provider, team: team.definition.name, definition, etag: etagOf(provider) };
  }
}
