import type { ServiceName } from '@convoke/contracts';
import type { LoggerService } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { pino, type Logger } from 'pino';
import type { Secrets } from './secrets';

/** How many runs' trace ids a process keeps at hand. */
const MAX_TRACES = 20_000;

export type LogSink = { write(line: string): unknown };

/** One JSON object a line, with no secret in it. A line with a `run_id` gets that run's `trace_id`. */
export class Log {
  private readonly logger: Logger;
  private readonly traces = new LRUCache<string, string>({ maxSize: MAX_TRACES, sizeCalculation: () => 1 });

  constructor(service: ServiceName, level: string, secrets: Secrets, sink: LogSink = process.stdout) {
    const options = {
      level,
      base: { service, pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: {
        level: (label: string) => ({ level: label }),
        log: (fields: Record<string, unknown>) =>
          typeof fields.run_id === 'string'
            ? { trace_id: this.traces.get(fields.run_id), ...fields }
            : fields,
      },
    };
    this.logger = pino(options, { write: (line) => void sink.write(secrets.redact(line)) });
  }

  debug = (fields: object, message: string): void => this.logger.debug(fields, message);
  info = (fields: object, message: string): void => this.logger.info(fields, message);
  warn = (fields: object, message: string): void => this.logger.warn(fields, message);
  error = (fields: object, message: string): void => this.logger.error(fields, message);

  /** Cheaper than a context that follows every promise, and it reaches code that has only the run's id. */
  noteTrace(run: string, traceparent: string | undefined): void {
    if (traceparent && !this.traces.get(run)) this.traces.set(run, traceparent.split('-')[1]);
  }

  /** Nest's account of its own start is of interest only when debugging. */
  forNest(): LoggerService {
    const as = (write: Log['debug']) => (message: unknown) =>
      write(message instanceof Error ? { err: message } : {}, String(message));
    return { log: as(this.debug), warn: as(this.warn), error: as(this.error) };
  }
}
