import { Module } from '@nestjs/common';
import { RunsModule } from '../runs/runs.module';
import { ReviewController } from './review.controller';
import { Reviews } from './reviews';
import { RunChanges } from './run-changes';

@Module({ imports: [RunsModule], controllers: [ReviewController], providers: [Reviews, RunChanges] })
export class ReviewModule {}
