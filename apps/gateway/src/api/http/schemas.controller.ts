import { teamFileSchema } from '@convoke/contracts';
import { Readiness } from '@convoke/platform';
import { Controller, Get, SetMetadata } from '@nestjs/common';

/** It describes the product and holds nothing of an installation's, so editors get it with no token. */
@Controller()
@SetMetadata(Readiness.OPEN, true)
export class SchemasController {
  @Get('team.schema.json')
  teamFile() {
    return teamFileSchema();
  }
}
