import { Module } from '@nestjs/common';
import { RepositoriesModule } from '../git/repositories.module';
import { CacheEraser } from './cache-eraser';

@Module({ imports: [RepositoriesModule], providers: [CacheEraser] })
export class CachesModule {}
