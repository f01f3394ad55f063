import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { CachesModule } from './caches/caches.module';
import { CommandsModule } from './commands/commands.module';
import { GitModule } from './git/git.module';
import { TurnsModule } from './turns.module';

// Turns come last, so that they begin once the rest is ready, and are the first to be handed over.
@Module({ imports: [CommandsModule, GitModule, CachesModule, TurnsModule] })
class WorkerRunnerModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'worker-runner', module: WorkerRunnerModule }, options);
