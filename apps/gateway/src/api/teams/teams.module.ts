import { Module } from '@nestjs/common';
import { SettingsEditor } from './settings';
import { Teams } from './teams';
import { TeamsController } from './teams.controller';

@Module({
  controllers: [TeamsController],
  providers: [Teams, SettingsEditor],
  exports: [Teams, SettingsEditor],
})
export class TeamsModule {}
