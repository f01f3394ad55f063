import { createHash } from 'node:crypto';
import { Problem, type Channel } from '@convoke/contracts';
import { AESCipher } from '@larksuiteoapi/node-sdk';
import { z } from 'zod';
import { sameSecret, type Hook } from '../../core/platform/platform';

/** Longer than Feishu redelivers, and shorter than a sink remembers what it has taken. */
const MAX_AGE_MS = 24 * 3_600_000;

const payloadSchema = z.object({
  encrypt: z.string().optional(),
  type: z.string().optional(),
  challenge: z.string().optional(),
  token: z.string().optional(),
  header: z.looseObject({ token: z.string().optional() }).optional(),
  event: z.looseObject({}).optional(),
});

/** One answer for every fault, so that nobody learns whether a forged body decrypted. */
const refused = () =>
  new Problem('unauthenticated', 'The verification token or the signature is wrong, missing or too old.');

function payloadIn(read: () => string) {
  try {
    return payloadSchema.parse(JSON.parse(read()));
  } catch {
    throw refused();
  }
}

function isSigned({ headers, body }: Hook, key: string): boolean {
  const timestamp = String(headers['x-lark-request-timestamp']);
  const signature = createHash('sha256')
    .update(`${timestamp}${String(headers['x-lark-request-nonce'])}${key}`)
    .update(body)
    .digest('hex');
  // The timestamp is signed, so one in another form than seconds is Feishu's own, and is let through.
  const isStale = /^\d{1,10}$/.test(timestamp) && Date.now() - Number(timestamp) * 1000 > MAX_AGE_MS;
  return sameSecret(headers['x-lark-signature'], signature) && !isStale;
}

/** The SDK's own check hashes re-serialised JSON, and checks nothing without an encrypt key. */
export function verified(
  hook: Hook,
  { verification_token: token, encrypt_key: key }: Channel,
): { challenge: string } | { event: object } {
  if (!token && !key) throw refused();
  const outer = payloadIn(() => hook.body.toString());
  const payload = key ? payloadIn(() => new AESCipher(key).decrypt(outer.encrypt ?? '')) : outer;
  const challenge = payload.type === 'url_verification' ? payload.challenge : undefined;
  // Feishu encrypts a challenge, but does not sign it.
  const needsSignature = challenge === undefined || 'x-lark-signature' in hook.headers;
  if (key && needsSignature && !isSigned(hook, key)) throw refused();
  if (token && !sameSecret(payload.header?.token ?? payload.token, token)) throw refused();
  // The event is flattened as the SDK does it for the long connection.
  return challenge === undefined ? { event: { ...payload.header, ...payload.event } } : { challenge };
}
