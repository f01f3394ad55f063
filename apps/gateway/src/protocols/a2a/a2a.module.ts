import { Module } from '@nestjs/common';
import { ProgramsModule } from '../programs.module';
import { A2aController } from './a2a.controller';

@Module({ imports: [ProgramsModule], controllers: [A2aController] })
export class A2aModule {}
