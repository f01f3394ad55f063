import { Toolbox, Turns } from '@convoke/agent';
import { Module } from '@nestjs/common';

/** The turns of leads. */
@Module({ providers: [Turns, Toolbox] })
export class TurnsModule {}
