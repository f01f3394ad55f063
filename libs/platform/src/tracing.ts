import { Problem, type ServiceName } from '@convoke/contracts';
import type { SpanRecord, SpanSink } from './spans';

/** The GenAI and messaging conventions are not stable, so their names are kept in this one place. */
export const ATTRIBUTES = {
  operation: 'gen_ai.operation.name',
  provider: 'gen_ai.provider.name',
  requestModel: 'gen_ai.request.model',
  responseModel: 'gen_ai.response.model',
  finishReasons: 'gen_ai.response.finish_reasons',
  inputTokens: 'gen_ai.usage.input_tokens',
  outputTokens: 'gen_ai.usage.output_tokens',
  cachedTokens: 'gen_ai.usage.cache_read.input_tokens',
  cacheWriteTokens: 'gen_ai.usage.cache_creation.input_tokens',
  agentName: 'gen_ai.agent.name',
  agentId: 'gen_ai.agent.id',
  conversationId: 'gen_ai.conversation.id',
  toolName: 'gen_ai.tool.name',
  toolCallId: 'gen_ai.tool.call.id',
  messagingSystem: 'messaging.system',
  messagingOperationName: 'messaging.operation.name',
  messagingOperationType: 'messaging.operation.type',
  messagingDestination: 'messaging.destination.name',
  messageId: 'messaging.message.id',
  runId: 'convoke.run.id',
  taskId: 'convoke.task.id',
} as const;

/** Exports spans by OTLP if the `OTEL_*` variables ask for it, and otherwise costs nothing. */
export class Tracing {
  /** Told of each span, whether or not it is exported. */
  onSpan: (span: SpanRecord) => void = () => {};

  private constructor(private readonly sink?: SpanSink) {}

  static async open(service: ServiceName, env: NodeJS.ProcessEnv): Promise<Tracing> {
    const asked =
      env.OTEL_EXPORTER_OTLP_ENDPOINT ||
      env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ||
      env.OTEL_TRACES_EXPORTER === 'otlp';
    if (!asked || env.OTEL_TRACES_EXPORTER === 'none' || env.OTEL_SDK_DISABLED?.toLowerCase() === 'true')
      return new Tracing();
    const protocol =
      env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
    if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
      throw new Problem(
        'invalid',
        `Traces cannot be sent by "${protocol}". Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.`,
      );
    }
    const { openOtlpSink } = await import('./otlp-sink');
    return new Tracing(openOtlpSink(service, protocol, env));
  }

  get enabled(): boolean {
    return this.sink !== undefined;
  }

  record(span: SpanRecord): void {
    this.onSpan(span);
    this.sink?.record(span);
  }

  async flush(): Promise<void> {
    await this.sink?.flush();
  }

  async close(): Promise<void> {
    await this.sink?.close();
  }
}
