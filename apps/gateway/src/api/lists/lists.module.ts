import { Module } from '@nestjs/common';
import { ListMigration } from './list-migration';
import { SearchFilters } from './search-filters';

@Module({ providers: [ListMigration, SearchFilters] })
export class ListsModule {}
