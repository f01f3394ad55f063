import { teamFileSchema } from '@convoke/contracts';
import { Readiness } from '@convoke/platform';
import { Controller, Get, Inject, SetMetadata, type Type } from '@nestjs/common';
import { openApiOf } from './openapi';

export const API_CONTROLLERS = 'API controllers';

/** These describe the product and hold nothing of an installation's, so editors and tools get them with no token. */
@Controller()
@SetMetadata(Readiness.OPEN, true)
export class SchemasController {
  private document: object | undefined;

  constructor(@Inject(API_CONTROLLERS) private readonly controllers: Type[]) {}

  @Get('openapi.json')
  openApi() {
    return (this.document ??= openApiOf(this.controllers));
  }

  @Get('team.schema.json')
  teamFile() {
    return teamFileSchema();
  }
}
