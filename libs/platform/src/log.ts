import type { ServiceName } from '@convoke/contracts';
import type { LoggerService } from '@nestjs/common';
import { pino, type Logger } from 'pino';
import type { Secrets } from './secrets';

export type LogSink = { write(line: string): unknown };

/** One JSON object a line, with no secret in it. */
export class Log {
  private readonly logger: Logger;

  constructor(service: ServiceName, level: string, secrets: Secrets, sink: LogSink = process.stdout) {
    const options = {
      level,
      base: { service, pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label: string) => ({ level: label }) },
    };
    this.logger = pino(options, { write: (line) => void sink.write(secrets.redact(line)) });
  }

  debug = (fields: object, message: string): void => this.logger.debug(fields, message);
  info = (fields: object, message: string): void => this.logger.info(fields, message);
  warn = (fields: object, message: string): void => this.logger.warn(fields, message);
  error = (fields: object, message: string): void => this.logger.error(fields, message);

  /** Nest's account of its own start is of interest only when debugging. */
  forNest(): LoggerService {
    const as = (write: Log['debug']) => (message: unknown) =>
      write(message instanceof Error ? { err: message } : {}, String(message));
    return { log: as(this.debug), warn: as(this.warn), error: as(this.error) };
  }
}
