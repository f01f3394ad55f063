import { Toolbox, Turns } from '@convoke/agent';
import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { BoardController } from './board.controller';

@Module({ controllers: [BoardController], providers: [Turns, Toolbox] })
class TeamLeaderModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'team-leader', module: TeamLeaderModule }, options);
