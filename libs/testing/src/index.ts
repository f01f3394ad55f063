export * from './environment';
export * from './fake-model';
export * from './otlp-receiver';
export * from './until';
export * from './loopback';
export * from './repository';
export * from './chats/fake-chat';
export * from './chats/telegram';
