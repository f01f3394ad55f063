import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { SkillsController } from './skills.controller';
import { Sources } from './sources';

@Module({ controllers: [SkillsController], providers: [Sources] })
class SkillRegistryModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'skill-registry', module: SkillRegistryModule }, options);
