import { createCipheriv, createDecipheriv, createHmac, hkdfSync } from 'node:crypto';
import { unescape } from 'node:querystring';
import { Problem } from '@convoke/contracts';

const ENV = 'env:';
const SEALED = 'sealed:1:';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** Anything shorter is too likely to be an ordinary word, and hiding it would garble the text. */
const MIN_SECRET_CHARS = 8;
const SECRET_NAME = /(^|_)(KEY|TOKEN|SECRET|PASSWORD|AUTH|REDIS_URL)$/i;
const REDACTED = '[redacted]';

/** Turns stored references into secrets at the moment of use, and takes secrets out of text. */
export class Secrets {
  private readonly key: Buffer;
  private readonly nonceKey: Buffer;
  private known: string[] = [];

  constructor(
    secretKey: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    const derive = (purpose: string) =>
      Buffer.from(hkdfSync('sha256', secretKey, '', `convoke ${purpose}`, 32));
    this.key = derive('credentials');
    this.nonceKey = derive('nonces');
    for (const [name, value] of Object.entries(env))
      if (value && SECRET_NAME.test(name)) this.hide(value.trim());
  }

  /** Encrypts a literal for storage. Equal literals give equal results, so applying a file twice changes nothing. */
  seal(value: string): string {
    if (value.startsWith(ENV) || value.startsWith(SEALED)) return value;
    const nonce = createHmac('sha256', this.nonceKey).update(value).digest().subarray(0, NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.key, nonce);
    return (
      SEALED +
      Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString('base64url')
    );
  }

  /** Takes a literal, `env:NAME` or a sealed value. */
  resolve(value: string): string {
    const found = this.reveal(value);
    return found === value ? value : this.hide(found);
  }

  /** The same, for a value that is no secret, and that text may therefore hold. */
  reveal(value: string): string {
    if (value.startsWith(SEALED)) return this.open(value);
    if (!value.startsWith(ENV)) return value;
    const name = value.slice(ENV.length).trim();
    const found = this.env[name]?.trim();
    if (!found)
      throw new Problem(
        'invalid',
        `${name} is not set where Convoke's services run. Set it, then start them again.`,
      );
    return found;
  }

  /** Has `redact` know what a reference stands for, if it stands for anything here. */
  learn(value: string): void {
    try {
      this.resolve(value);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
  }

  redact(text: string): string {
    return this.known.reduce((result, secret) => result.replaceAll(secret, REDACTED), text);
  }

  /** Of an address, only what follows the host can be secret, and errors must be able to name the rest. */
  private hide(value: string): string {
    // REDIS_URL can list several hosts, which a URL cannot, and takes + in its query as it is.
    const address = value.replace(/^([\w+]+:\/\/(?:[^/?#]*@)?[^/?#@,]*),[^/?#@]*(?=[/?#]|$)/, '$1');
    const url = /^[\w+]+:\/\//.test(address) && URL.canParse(address) ? new URL(address) : undefined;
    const query = url ? [url.search, url.search.replaceAll('+', '%2B')] : [];
    const parts = url
      ? [
          url.password,
          unescape(url.password),
          ...query.flatMap((each) => [...new URLSearchParams(each).values()]),
        ]
      : [value, value.replace(/^(Bearer|Basic|Bot|Token) /i, '')];
    const fresh = parts
      .filter((part) => part.length >= MIN_SECRET_CHARS && !this.known.includes(part))
      // A log line is JSON, which spells quotes, backslashes and line breaks another way.
      .flatMap((part) => [part, JSON.stringify(part).slice(1, -1)]);
    if (fresh.length > 0)
      this.known = [...new Set([...this.known, ...fresh])].sort((a, b) => b.length - a.length);
    return value;
  }

  private open(sealed: string): string {
    const bytes = Buffer.from(sealed.slice(SEALED.length), 'base64url');
    try {
      const decipher = createDecipheriv('aes-256-gcm', this.key, bytes.subarray(0, NONCE_BYTES));
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([
        decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)),
        decipher.final(),
      ]).toString();
    } catch {
      throw new Problem(
        'invalid',
        'A stored credential was encrypted with another CONVOKE_SECRET_KEY. Restore that key, or apply the team again.',
      );
    }
  }
}
