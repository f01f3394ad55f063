import { Toolbox, Turns } from '@convoke/agent';
import { Module } from '@nestjs/common';
import { ManagerToolbox } from './definitions/manager-toolbox';

/** The turns of the Manager, and of each replay's replayer. */
@Module({ providers: [Turns, { provide: Toolbox, useClass: ManagerToolbox }] })
export class TurnsModule {}
