import { LRUCache } from 'lru-cache';
import { credentialsIn, isIdentifier, isMaskable, isSecretName } from './recognition';

export const MASK = '[redacted]';

/** Beyond this, the value that was used longest ago is forgotten until it is used again. A long one counts once for each KB. */
const MAX_VALUES = 10_000;
/** The variables that Convoke reads. Any other one is masked only if it looks like a key. */
const OWN_VARIABLE = /^(CONVOKE|AWS|OTEL|REDIS|TELEGRAM|FEISHU)_|_API_KEY$/;
const ADDRESS_VARIABLE = /(^REDIS_URL|_BASE_URL|_ENDPOINT|_PROXY|^OTEL_.*_HEADERS)$/i;
const LOOKS_LIKE_KEY = /^(?=.*\d).{12}|^.{20}/s;

/** The characters that stand for it alone, at each of the three places where it can begin in a longer text. */
const base64FormsOf = (bytes: Buffer) =>
  [0, 1, 2].map((lead) =>
    Buffer.concat([Buffer.alloc(lead), bytes])
      .toString('base64')
      .slice(Math.ceil((lead * 4) / 3), Math.floor(((lead + bytes.length) * 4) / 3)),
  );

/** No form has a line break, since tools number, indent and mark lines. */
function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const lines = secret.split(/\s*\n\s*/).filter((line) => isMaskable(line) && !line.startsWith('-----'));
  const json = JSON.stringify(secret).slice(1, -1);
  return [
    ...lines,
    json,
    encodeURIComponent(bytes.toString()),
    bytes.toString('hex'),
    ...base64FormsOf(bytes),
  ];
}

const escaped = (text: string) => text.replace(/[^\w]/g, (char) => (char < '\x80' ? `\\${char}` : char));

/** Knows credentials, and takes them out of text. */
export class Redactor {
  private readonly values = new LRUCache<string, string[]>({
    maxSize: MAX_VALUES,
    sizeCalculation: (_, key) => Math.ceil(key.length / 1024),
  });
  private readonly environments = new WeakSet<NodeJS.ProcessEnv>();
  private readonly fromEnvironments = new Set<string>();
  private forms: string[] | undefined;

  /** Learns the credentials in a value, if it has any. */
  learn(name: string, value: string): void {
    if (isSecretName(name) || !isIdentifier(value))
      this.remember(`${name}=${value}`, () => credentialsIn(name, value));
  }

  /** Learns a set of credentials. `find` is called only if the set of this key is not known. */
  remember(key: string, find: () => string[]): void {
    if (this.values.get(key)) return;
    const forms = find().filter(isMaskable).flatMap(formsOf);
    this.values.set(key, forms);
    if (forms.length > 0) this.forms = undefined;
  }

  learnEnvironment(env: NodeJS.ProcessEnv): void {
    if (this.environments.has(env)) return;
    this.environments.add(env);
    for (const [name, value = ''] of Object.entries(env)) {
      if (!isSecretName(name) && !ADDRESS_VARIABLE.test(name)) continue;
      const isOwn = OWN_VARIABLE.test(name) || ADDRESS_VARIABLE.test(name);
      const found = credentialsIn(name, value.trim()).filter((each) => isOwn || LOOKS_LIKE_KEY.test(each));
      for (const form of found.filter(isMaskable).flatMap(formsOf)) this.fromEnvironments.add(form);
    }
    this.forms = undefined;
  }

  redact(text: string): string {
    const found = this.formsIn(text);
    return found.length === 0 ? text : text.replace(patternOf(found), MASK);
  }

  /** The pieces of a text. Every second one is shown as the mask: it is a credential, or the mask's own letters. */
  split(text: string): string[] {
    return text.split(patternOf([...this.formsIn(text), MASK]));
  }

  private formsIn(text: string): string[] {
    this.forms ??= [...new Set([...this.fromEnvironments, ...[...this.values.values()].flat()])].sort(
      (a, b) => b.length - a.length,
    );
    return this.forms.filter((form) => text.includes(form));
  }
}

const patternOf = (forms: string[]) => new RegExp(`(${forms.map(escaped).join('|')})`, 'g');
