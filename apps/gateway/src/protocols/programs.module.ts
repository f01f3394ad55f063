import { Module } from '@nestjs/common';
import { AccessModule } from '../api/access/access.module';
import { RunsModule } from '../api/runs/runs.module';
import { Programs } from './programs';

@Module({ imports: [AccessModule, RunsModule], providers: [Programs], exports: [Programs] })
export class ProgramsModule {}
