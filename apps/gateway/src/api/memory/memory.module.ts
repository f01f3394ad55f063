import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { Memories } from './memories';
import { MemoryController } from './memory.controller';

@Module({ imports: [TeamsModule], controllers: [MemoryController], providers: [Memories] })
export class MemoryModule {}
