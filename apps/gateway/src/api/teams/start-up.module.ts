import type { Team } from '@convoke/contracts';
import { Module, type DynamicModule } from '@nestjs/common';
import { STARTING_TEAMS, StartUp } from './start-up';
import { TeamsModule } from './teams.module';

@Module({ imports: [TeamsModule], providers: [StartUp] })
export class StartUpModule {
  /** The gateway is ready once `teams` are applied. */
  static applying(teams: Team[]): DynamicModule {
    return { module: StartUpModule, providers: [{ provide: STARTING_TEAMS, useValue: teams }] };
  }
}
