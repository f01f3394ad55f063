import { createCipheriv, createDecipheriv, createHmac, hkdfSync } from 'node:crypto';
import { Problem, type Snapshot } from '@convoke/contracts';
import {
  credentialFieldsOf,
  ENV_REFERENCE,
  fillPlaceholders,
  isSecretName,
  placeholdersIn,
  placeholdersInOrigin,
  Redactor,
  variableIn,
  Variables,
  whyBarred,
  type Field,
  type Loans,
  type SentWith,
} from '@convoke/secrets';

const SEALED = 'sealed:1:';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A credential that is not set, or that has another key, is reported where it is used. */
function ifReadable(learn: () => void): void {
  try {
    learn();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
}

/** Turns stored references into secrets at the moment of use, and takes secrets out of text. */
export class Secrets {
  private readonly key: Buffer;
  private readonly nonceKey: Buffer;
  private readonly redactor = new Redactor();
  private readonly own: Variables;

  constructor(
    secretKey: string,
    env: NodeJS.ProcessEnv,
    private readonly loans?: Loans,
  ) {
    const derive = (purpose: string) =>
      Buffer.from(hkdfSync('sha256', secretKey, '', `convoke ${purpose}`, 32));
    this.key = derive('credentials');
    this.nonceKey = derive('nonces');
    this.own = new Variables(env);
    this.redactor.learnEnvironment(this.own.env);
  }

  /** Encrypts a literal for storage. Equal literals give equal results, so applying a file twice changes nothing. */
  seal(value: string): string {
    if (value.startsWith(ENV_REFERENCE) || value.startsWith(SEALED)) return value;
    const nonce = createHmac('sha256', this.nonceKey).update(value).digest().subarray(0, NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.key, nonce);
    return (
      SEALED +
      Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString('base64url')
    );
  }

  /** A field of a definition, as it is stored. */
  readonly sealField = ({ value, isConfidential }: Field): string =>
    isConfidential ? this.seal(value) : value;

  /** Takes a literal, `env:NAME` or a sealed value. For an address, `sentWith` is what will be sent to it. A header has a `name`, since it need not be a credential. */
  resolve(value: string, sentWith?: SentWith, name = 'key'): string {
    const found = this.reveal(value, sentWith);
    this.redactor.learn(name, found);
    return found;
  }

  /** The same, for a value that need not be a secret, and that text may therefore hold. */
  reveal(value: string, sentWith: SentWith = {}): string {
    if (value.startsWith(SEALED)) return this.open(value);
    const name = variableIn(value);
    if (name === undefined) return value;
    const barred = whyBarred(name);
    if (barred) throw new Problem('invalid', `${barred}.`);
    const { variables } = this;
    const found = variables.find(name);
    if (!found)
      throw new Problem(
        'invalid',
        `${name} is not set where Convoke's services run. Put it in their .env, or export it and start them again.`,
      );
    variables.refuseForeignKeys(value, sentWith, (each) => this.reveal(each));
    return found.value;
  }

  /**
   * As `resolve`, for a field of an MCP server, where a text can also hold `${NAME}` and `${NAME:-default}`. Never give
   * it what a server sent, which could name any variable.
   */
  expand(value: string, sentWith?: SentWith, name = 'key'): string {
    if (sentWith) this.refuseForeignKeys(value, sentWith);
    if (variableIn(value) !== undefined) return this.resolve(value, undefined, name);
    const text = fillPlaceholders(this.reveal(value), (variable, hasDefault) => {
      if (hasDefault && !this.variables.find(variable)) return undefined;
      // Any part of an address can be its key, so there only the variable's own name tells.
      const isToldByVariable = name === 'host' || isSecretName(variable);
      return this.resolve(ENV_REFERENCE + variable, undefined, isToldByVariable ? variable : name);
    });
    this.redactor.learn(name, text);
    return text;
  }

  /** Has `redact` know the credentials of a run's teams and repository, though this service may never use them. */
  learn({ teams, committed_keys: sealed }: Pick<Snapshot, 'teams' | 'committed_keys'>): void {
    for (const { name, value } of teams.flatMap(credentialFieldsOf)) {
      const variable = variableIn(value) ?? '';
      ifReadable(() => {
        const text = this.reveal(value);
        const isTemplate = !variable && placeholdersIn(text).length > 0;
        if (isTemplate) this.expand(value, undefined, name);
        else this.redactor.learn(isSecretName(variable) ? variable : name, text);
      });
    }
    if (sealed)
      ifReadable(() => this.redactor.remember(sealed, () => JSON.parse(this.open(sealed)) as string[]));
  }

  /** Has `redact` know what a server has issued. Such a value is never read as a reference. */
  learnTokens(...tokens: (string | undefined)[]): void {
    for (const token of tokens) if (token) this.redactor.remember(`issued ${token}`, () => [token]);
  }

  redact(text: string): string {
    this.redactor.learnEnvironment(this.variables.env);
    return this.redactor.redact(text);
  }

  /** A copy of a JSON value, with every text in it redacted. */
  redactAll<T>(value: T): T {
    return JSON.parse(
      JSON.stringify(value, (_, each: unknown) => (typeof each === 'string' ? this.redact(each) : each)),
    ) as T;
  }

  /** As `Redactor.split`. */
  split(text: string): string[] {
    this.redactor.learnEnvironment(this.variables.env);
    return this.redactor.split(text);
  }

  private get variables(): Variables {
    return this.loans?.variables ?? this.own;
  }

  /** Holds each variable that decides an address's host against all else that goes there, the address's own query included. */
  private refuseForeignKeys(address: string, sentWith: SentWith): void {
    const isSet = (name: string) => this.variables.find(name) !== undefined;
    const sent: SentWith = {};
    for (const [field, value = ''] of [...Object.entries(sentWith), ['address', address] as const]) {
      const text = variableIn(value) === undefined ? this.reveal(value) : '';
      const names = placeholdersIn(text).filter(isSet);
      for (const name of names) sent[`${name} ${isSecretName(name) ? name : field}`] = ENV_REFERENCE + name;
      if (value === address) continue;
      sent[field] = text ? fillPlaceholders(text, (name) => (isSet(name) ? '' : undefined)).trim() : value;
    }
    const variable = variableIn(address);
    for (const name of variable === undefined ? placeholdersInOrigin(this.reveal(address)) : [variable])
      this.variables.refuseForeignKeys(ENV_REFERENCE + name, sent, (each) => this.reveal(each));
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
