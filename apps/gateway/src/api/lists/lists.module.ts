import { Module } from '@nestjs/common';
import { ListMigration } from './list-migration';

@Module({ providers: [ListMigration] })
export class ListsModule {}
