import {
  defaultModelSchema,
  leadOf,
  MANAGER_TEAM,
  type DefaultModelView,
  type DefinitionEdit,
  type PresetView,
  type Principal,
  type Provider,
  type Team,
} from '@convoke/contracts';
import {
  etagOf,
  etagOfDefaultModel,
  isSameName,
  refuseStale,
  type Definitions,
} from '@convoke/domain/definitions';
import { PRESETS, SCRIPTED_MODEL } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import { isSameAddress, withProviderCredentials } from '@convoke/secrets';
import { requireSoundProvider, withModels } from '@convoke/teams';
import { Body, Controller, Get, Put } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller } from '../access/access';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { Teams } from '../teams/teams';
import { ModelTests } from './model-tests';

/** A provider keeps its prices and limits. Its credentials stay only with its address. */
function reconnected(earlier: Provider = {}, { base_url, api_key }: Provider): Provider {
  const { api_key: oldKey, api_key_env, headers, ...settings } = earlier;
  const stays = !base_url || isSameAddress(base_url, earlier.base_url);
  return {
    ...(stays ? earlier : { ...settings, base_url }),
    ...(api_key && { api_key, api_key_env: undefined }),
  };
}

@Controller('v1')
export class DefaultModelController {
  constructor(
    private readonly teams: Teams,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
    private readonly tests: ModelTests,
  ) {}

  @Get('model')
  @Access('admin')
  @Tagged()
  async show(): Promise<DefaultModelView> {
    return this.viewOf(await this.teams.definitions());
  }

  /** Nothing is stored unless the model calls a tool. */
  @Put('model')
  @Access('admin')
  @Conditional()
  async put(
    @Caller() caller: Principal,
    @Body({ schema: defaultModelSchema }) { model, base_url, api_key }: z.infer<typeof defaultModelSchema>,
    @IfMatch() if_match?: string,
  ) {
    const definitions = await this.teams.definitions();
    refuseStale(if_match, etagOfDefaultModel(definitions), 'The default model');
    const { all, manager } = definitions;
    const { providers } = withModels(all[0] as Team, all, this.settings.env).models;
    const [written = ''] = model.split('/');
    const edits: DefinitionEdit[] = [{ edit: 'set_default_model', model, if_match }];
    if (base_url || api_key) {
      const given = { base_url: base_url?.trim() || undefined, api_key: api_key?.trim() || undefined };
      requireSoundProvider(written, given);
      const earlier = definitions.providersOf(manager).find(({ name }) => isSameName(name, written));
      const name = earlier?.name ?? written;
      const provider = reconnected(
        earlier?.definition,
        withProviderCredentials(given, this.secrets.sealField),
      );
      providers[name] = provider;
      edits.unshift({
        edit: 'put_provider',
        team: MANAGER_TEAM,
        name,
        provider,
        if_match: earlier && etagOf(earlier),
      });
    }
    await this.tests.require(model, providers);
    await this.teams.edit(caller.name, 'model.set', model, ...edits);
    return { model };
  }

  @Get('provider-presets')
  @Access('admin')
  presets() {
    const presets = [...PRESETS].map(([name, { baseUrl, keyEnv }]): PresetView => ({
      name,
      base_url: baseUrl,
      variables: [`${name.toUpperCase()}_BASE_URL`, keyEnv].filter((each) => this.settings.env[each]?.trim()),
    }));
    return { presets, next_cursor: null };
  }

  private viewOf(definitions: Definitions): DefaultModelView {
    const { all, manager } = definitions;
    const { env } = this.settings;
    const team = all[0] as Team;
    // The Manager's own model, if it has one, is no default for others.
    const probe = { ...team, agents: [{ ...leadOf(team), model: undefined }] };
    const { model = SCRIPTED_MODEL } = leadOf(withModels(probe, all, env));
    const etag = etagOfDefaultModel(definitions);
    if (model === SCRIPTED_MODEL) return { model: null, origin: null, etag };
    if (team.models.default_model)
      return { model, origin: manager.has_chosen_model || manager.origin !== 'file' ? 'api' : 'file', etag };
    return {
      model,
      origin: leadOf(withModels(probe, [team], env)).model === model ? 'environment' : 'team',
      etag,
    };
  }
}
