import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { BoardModule } from './board/board.module';
import { TurnsModule } from './turns.module';

@Module({ imports: [BoardModule, TurnsModule] })
class TeamLeaderModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'team-leader', module: TeamLeaderModule }, options);
