import { randomBytes } from 'node:crypto';
import type { Attributes } from '@opentelemetry/api';

/** A span that has ended. Convoke's parents live in other processes, so a span is reported whole, with its ids. */
export interface SpanRecord {
  name: string;
  kind: 'internal' | 'server' | 'client' | 'consumer';
  /** A W3C `traceparent`, or for a root span its trace's id. */
  parent: string | { traceId: string };
  id?: string;
  startMs: number;
  endMs?: number;
  attributes?: Attributes;
  /** The kind of failure, if it failed. */
  error?: string;
}

export interface SpanSink {
  record(span: SpanRecord): void;
  flush(): Promise<void>;
  close(): Promise<void>;
}

export const newTraceId = (): string => randomBytes(16).toString('hex');
export const newSpanId = (): string => randomBytes(8).toString('hex');
