import type { IncomingMessage } from 'node:http';
import { invalidFields } from '@convoke/contracts';
import { StandardSchemaValidationPipe } from '@nestjs/common';
import type { NestExpressApplication } from '@nestjs/platform-express';
import type { z } from 'zod';

export const MAX_JSON_BYTES = 32 * 2 ** 20;
const MAX_BODY_MS = 5 * 60_000;
const MAX_UPLOAD_MS = 6 * 3_600_000;

const uploads = new WeakSet<IncomingMessage>();

/** For files, from a caller who is known. */
export const allowSlowBody = (request: IncomingMessage): void => void uploads.add(request);

/** Node has one limit for all requests, and its own would cut a large upload short. */
function limitTimeOfBodies(app: NestExpressApplication): void {
  app.getHttpServer().requestTimeout = MAX_UPLOAD_MS;
  app.use((request: IncomingMessage, _: unknown, next: () => void) => {
    if (request.headers['content-length'] ?? request.headers['transfer-encoding']) {
      const cutOff = () => request.complete || uploads.has(request) || request.destroy();
      const timer = setTimeout(cutOff, MAX_BODY_MS).unref();
      request.once('close', () => clearTimeout(timer));
    }
    next();
  });
}

export const isMultipart = ({ headers }: IncomingMessage): boolean =>
  /^multipart\/form-data/i.test(headers['content-type'] ?? '');

export const isZip = ({ headers }: IncomingMessage): boolean =>
  /^application\/(zip|x-zip-compressed|octet-stream)/i.test(headers['content-type'] ?? '');

/** Whatever is neither multipart nor a ZIP nor signed by a platform is read as JSON, since `curl -d` calls it a form. */
export function parseJsonBodies(app: NestExpressApplication): void {
  limitTimeOfBodies(app);
  app.useBodyParser('json', {
    limit: MAX_JSON_BYTES,
    type: (request: IncomingMessage) =>
      !isMultipart(request) && !isZip(request) && !/^\/webhooks\//i.test(request.url ?? ''),
  });
}

export const validation = new StandardSchemaValidationPipe({
  transform: true,
  // Every schema here is zod's.
  exceptionFactory: (issues) => invalidFields(issues as z.core.$ZodIssue[]),
});

export function validated<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw invalidFields(error.issues);
  return data;
}
