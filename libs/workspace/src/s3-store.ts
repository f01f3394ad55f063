import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { S3Client } from '@aws-sdk/client-s3';
import { messageOf, Problem } from '@convoke/contracts';
import pMap from 'p-map';
import type { BlobStore, StoredBlob } from './blob-store';

const CONNECT_TIMEOUT_MS = 3000;
const SILENCE_TIMEOUT_MS = 20_000;
const PARALLEL_PUTS = 32;

export interface S3Options {
  bucket: string;
  endpoint?: string;
  region?: string;
  /** Without these, the SDK's own chain is used. */
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

type Sdk = typeof import('./s3-sdk');

export class S3Store implements BlobStore {
  private client: S3Client | undefined;

  constructor(private readonly options: S3Options) {}

  async put(Key: string, Body: Uint8Array): Promise<void> {
    await this.send(Key, (client, sdk, Bucket) =>
      client.send(new sdk.PutObjectCommand({ Bucket, Key, Body })),
    );
  }

  async putAll(blobs: AsyncIterable<[string, Uint8Array]>): Promise<void> {
    await pMap(blobs, ([key, bytes]) => this.put(key, bytes), { concurrency: PARALLEL_PUTS });
  }

  async get(key: string): Promise<Buffer> {
    return this.send(key, async () => buffer(await this.stream(key)));
  }

  async stream(Key: string): Promise<Readable> {
    const { Body } = await this.send(Key, (client, sdk, Bucket) =>
      client.send(new sdk.GetObjectCommand({ Bucket, Key })),
    );
    return Body as Readable;
  }

  async *list(prefix: string): AsyncIterable<StoredBlob> {
    let ContinuationToken: string | undefined;
    do {
      const page = await this.send(prefix, (client, sdk, Bucket) =>
        client.send(
          new sdk.ListObjectsV2Command({ Bucket, Prefix: prefix && `${prefix}/`, ContinuationToken }),
        ),
      );
      for (const { Key, LastModified } of page.Contents ?? [])
        if (Key) yield { key: Key, putAtMs: LastModified?.getTime() ?? Date.now() };
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  async remove(Key: string): Promise<void> {
    await this.send(Key, (client, sdk, Bucket) => client.send(new sdk.DeleteObjectCommand({ Bucket, Key })));
  }

  /** One by one, since some stores refuse the SDK's batch deletes. */
  async removeAll(prefix: string): Promise<void> {
    await pMap(this.list(prefix), ({ key }) => this.remove(key), { concurrency: 16 });
  }

  check(): Promise<void> {
    return this.put('ready', Buffer.from('ready'));
  }

  close(): void {
    this.client?.destroy();
  }

  private async send<T>(
    key: string,
    request: (client: S3Client, sdk: Sdk, bucket: string) => Promise<T>,
  ): Promise<T> {
    const { bucket, endpoint, region = 'us-east-1', credentials } = this.options;
    const sdk = await import('./s3-sdk');
    this.client ??= new sdk.S3Client({
      endpoint,
      region,
      credentials,
      forcePathStyle: endpoint !== undefined,
      // Some compatible stores refuse the checksums that the SDK would add.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      requestHandler: { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: SILENCE_TIMEOUT_MS },
    });
    try {
      return await request(this.client, sdk, bucket);
    } catch (error) {
      if (error instanceof Problem) throw error;
      const { name, code } = error as NodeJS.ErrnoException;
      if (name === 'NoSuchKey') throw new Problem('not_found', `Bucket "${bucket}" has no blob ${key}.`);
      const advice =
        name === 'NoSuchBucket'
          ? 'Create it, or correct S3_BUCKET'
          : 'Check S3_ENDPOINT, S3_BUCKET and the AWS credentials';
      const where = endpoint ? ` at ${endpoint}` : '';
      throw new Problem(
        'unavailable',
        `Cannot use bucket "${bucket}"${where}: ${messageOf(error) || code}. ${advice}.`,
      );
    }
  }
}
