import { Module } from '@nestjs/common';
import { ProgramsModule } from '../programs.module';
import { CompletionsController } from './completions.controller';
import { Threads } from './threads';

@Module({ imports: [ProgramsModule], controllers: [CompletionsController], providers: [Threads] })
export class OpenAiModule {}
