import { Module } from '@nestjs/common';
import { RunsModule } from '../runs/runs.module';
import { Tasks } from './tasks';
import { TasksController } from './tasks.controller';

@Module({ imports: [RunsModule], controllers: [TasksController], providers: [Tasks], exports: [Tasks] })
export class TasksModule {}
