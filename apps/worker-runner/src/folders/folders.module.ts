import { Module } from '@nestjs/common';
import { Folders } from './folders';

@Module({ providers: [Folders], exports: [Folders] })
export class FoldersModule {}
