import { Module } from '@nestjs/common';
import { DefinitionsController } from './definitions.controller';
import { DefinitionMigration } from './migration';
import { SummoningController } from './summoning.controller';

@Module({ controllers: [DefinitionsController, SummoningController], providers: [DefinitionMigration] })
export class DefinitionsModule {}
