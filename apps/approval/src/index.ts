import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { ApprovalController } from './approval.controller';

@Module({ controllers: [ApprovalController] })
class ApprovalModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'approval', module: ApprovalModule }, options);
