import { Module } from '@nestjs/common';
import { FoldersModule } from '../folders/folders.module';
import { Repositories } from './repositories';

/** Apart from `GitModule`, since commands need repositories and a merge's check needs commands. */
@Module({ imports: [FoldersModule], providers: [Repositories], exports: [Repositories] })
export class RepositoriesModule {}
