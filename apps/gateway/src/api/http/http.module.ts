import { Module } from '@nestjs/common';
import { APP_FILTER, APP_PIPE } from '@nestjs/core';
import { validation } from './bodies';
import { ProblemFilter } from './problem.filter';
import { SchemasController } from './schemas.controller';

@Module({
  controllers: [SchemasController],
  providers: [
    { provide: APP_FILTER, useClass: ProblemFilter },
    { provide: APP_PIPE, useValue: validation },
  ],
})
export class HttpModule {}
