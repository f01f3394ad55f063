import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';

@Module({})
class SkillRegistryModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'skill-registry', module: SkillRegistryModule }, options);
