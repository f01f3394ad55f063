import { Problem, type Provider } from '@convoke/contracts';
import { providerOf, requireWorkingModel, resolveModel } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';

const MODEL_TEST_MS = 120_000;

@Injectable()
export class ModelTests {
  constructor(
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {}

  /** Throws a problem, at its field, unless `provider/model` answers with a tool call. */
  async require(ref: string, providers: Record<string, Provider>): Promise<void> {
    const { env } = this.settings;
    try {
      providerOf(ref, providers, env);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const [name = '', model] = ref.split('/');
      throw model && Object.hasOwn(providers, name)
        ? new Problem('invalid', `Convoke knows no address for "${name}". Give one.`, { field: 'base_url' })
        : new Problem('invalid', error.message, { field: 'model' });
    }
    await requireWorkingModel(await resolveModel(ref, providers, env), {
      signal: AbortSignal.timeout(MODEL_TEST_MS),
      secrets: this.secrets,
    });
  }
}
