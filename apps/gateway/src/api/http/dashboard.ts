import type { ServerResponse } from 'node:http';
import { packagePath } from '@convoke/host';
import type { NestExpressApplication } from '@nestjs/platform-express';

/** Whatever an agent writes, no script runs but the dashboard's own, and nothing is loaded from elsewhere. */
const POLICY =
  "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

export function serveDashboard(app: NestExpressApplication): void {
  app.useStaticAssets(packagePath('dist', 'dashboard'), {
    setHeaders: (response: ServerResponse) =>
      response.setHeaders(
        new Map([
          ['Content-Security-Policy', POLICY],
          ['X-Content-Type-Options', 'nosniff'],
          ['Referrer-Policy', 'no-referrer'],
        ]),
      ),
  });
}
