import { Toolbox, Turns } from '@convoke/agent';
import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { Folders } from './commands/folders';
import { Shell } from './commands/shell';
import { WorkerToolbox } from './worker-toolbox';

@Module({ providers: [Turns, Folders, Shell, { provide: Toolbox, useClass: WorkerToolbox }] })
class WorkerRunnerModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'worker-runner', module: WorkerRunnerModule }, options);
