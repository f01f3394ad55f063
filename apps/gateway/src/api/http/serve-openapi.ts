import type { NestExpressApplication } from '@nestjs/platform-express';

/** Open to all. Swagger is loaded, and the document made, at the first request, so that neither slows the start. */
export function serveOpenApi(app: NestExpressApplication): void {
  let document: object | undefined;
  app
    .getHttpAdapter()
    .getInstance()
    .get('/openapi.json', async (_, response) => {
      const { openApiOf } = await import('./openapi');
      response.json((document ??= openApiOf(app)));
    });
}
