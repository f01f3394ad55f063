type Content = () => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const bytesOf = (text: string) => new TextEncoder().encode(text);

/** A `multipart/form-data` body whose files are read as they are sent. Node's `FormData` reads ahead without a bound. */
export class Multipart implements AsyncIterable<Uint8Array> {
  private readonly boundary = crypto.randomUUID();
  private readonly parts: { disposition: string; content: Content }[] = [];
  readonly type = `multipart/form-data; boundary=${this.boundary}`;

  /** Names are the program's own, so none needs escaping. */
  addField(name: string, value: string): void {
    this.parts.push({ disposition: `name="${name}"`, content: () => [bytesOf(value)] });
  }

  addFile(name: string, content: Content): void {
    this.parts.push({ disposition: `name="${name}"; filename="${name}"`, content });
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (const { disposition, content } of this.parts) {
      yield bytesOf(`--${this.boundary}\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n`);
      yield* content();
      yield bytesOf('\r\n');
    }
    yield bytesOf(`--${this.boundary}--\r\n`);
  }
}
