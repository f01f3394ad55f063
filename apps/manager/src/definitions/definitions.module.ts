import { Module } from '@nestjs/common';
import { DefinitionsController } from './definitions.controller';
import { StoredLimits } from './stored-limits';
import { SummoningController } from './summoning.controller';

@Module({ controllers: [DefinitionsController, SummoningController], providers: [StoredLimits] })
export class DefinitionsModule {}
