import { Module } from '@nestjs/common';
import { CommandsModule } from '../commands/commands.module';
import { GitController } from './git.controller';
import { RepositoriesModule } from './repositories.module';

@Module({ imports: [CommandsModule, RepositoriesModule], controllers: [GitController] })
export class GitModule {}
