import { unescape } from 'node:querystring';

const SECRET_NAME =
  /(key|token|secret|pass(word|wd|phrase)?|pwd|auth(orization)?|credentials?|cookie|signature|(^|[\W_])(pat|sig|pw))$/i;
const SETTING_NAME =
  /(name|id|project|user|host|region|model|dir|path|file|db|database|email|org|owner|repo|bucket|level|mode|version|type|tools(ets)?|zone|title|agent|accept|package|transport|env|tz|lang|locale|flags|opt(ion)?s)$/i;
const SCHEME = /^(Bearer|Basic|Bot|Token) +/i;
const ADDRESSES = /\b[a-z][\w+.-]{0,30}:\/\/[^\s"'<>]+/gi;
const ADDRESS = /^([a-z][\w+.:-]*:\/\/|\w+@[\w.-]+:)\S*$/i;
/** `NAME=value`, `Name: value`, `"name": "value"` and `--name value`, wherever they stand in a text. */
const ASSIGNMENTS =
  /(?<![\w-])(?:([\w-]{1,80})["']?[ \t]*[=:][ \t]*|(--[\w-]{1,80}) +)(?=(?:"([^"\n]*)"|'([^'\n]*)'|((?:(?:Bearer|Basic|Bot|Token) +)?[^\s"';&]+)))/g;
const LONG_TOKEN = /(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}-/i;
const BASE_64 = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/=]{32,}$/;
const PATH = /^(~|\.\.?)?\/|^\.\.?$/;
const PLAIN_SHAPES = [
  /^--?([a-z]+(-[a-z\d]+)*)?$/i,
  /^(?=.{0,12}$)[a-z]+([_-][a-z]+)+(-\d)?$/i,
  /^v?\d[\d.:-]{0,11}$/,
  /^[\w.@/-]+\.([cm]?[jt]s|py|rb|sh|jar|json|ya?ml|toml|txt|db|sqlite3?)$/,
  // A package, an image or a media type.
  /^@?[a-z][a-z\d_.-]*(\/[a-z][a-z\d_.+-]*)+([@:][\w.^~-]+)?$/,
  /^(localhost|([a-z\d-]+\.)+[a-z]{2,6}|[\d.]{7,15})(:\d+)?$/,
];

const PLACEHOLDER = /^[$<{%]|^env:|\$\{|\{\{|your[-_]|x{5}/i;
/** Such as `customer_orders` or `defaultBranch`. Only a secret's name makes a credential of one. */
const IDENTIFIER = /^(?=.{0,24}$)[A-Z]?[a-z]{2,}(([_.-][A-Za-z]|[A-Z])[a-z]+){1,2}$/;

const MIN_SECRET_CHARS = 8;

/** Such as `postgres` or `Production`, or what people give a server that wants no key. */
export const isOrdinaryWord = (value: string): boolean =>
  /^(\p{L}\p{Ll}{0,14}|\p{Lu}{1,15})$/u.test(value) || /^(not?|lm|dummy)[ _-][a-z]{1,8}$/i.test(value);

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);
export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);
export const isIdentifier = (value: string): boolean => IDENTIFIER.test(value);
export const looksRandom = (value: string): boolean => LONG_TOKEN.test(value);
export const isAddress = (value: string): boolean => ADDRESS.test(value);

/** Whether all of a value is one credential. Under a name that does not tell, whatever has no plain shape is. */
function isCredential(name: string, value: string): boolean {
  if (!value || isAddress(value)) return false;
  // A key in base64 can begin with a slash. PWD is the shell's working folder.
  if (PATH.test(value)) return isSecretName(name) && !name.endsWith('PWD') && BASE_64.test(value);
  if (isSecretName(name) || SCHEME.test(value)) return true;
  if (SETTING_NAME.test(name) || /\s|^[{[]|^[\w-]+=[^=]/.test(value)) return false;
  return !isOrdinaryWord(value) && !PLAIN_SHAPES.some((shape) => shape.test(value));
}

/** Errors must be able to name the rest of an address. REDIS_URL can list several hosts, which `URL` refuses. */
function credentialsInAddress(address: string): string[] {
  const [, user = '', password] = /^[^/]*\/\/([^:/?#]*)(?::(?!\d+[/?#])([^?]*))?@/.exec(address) ?? [];
  const [, path = '', query = ''] = /^[^/]*\/\/[^/?]*([^?]*)\??([^#]*)/.exec(address) ?? [];
  const parts = [
    ...(password ? [password] : []),
    ...(LONG_TOKEN.test(user) || (!password && isCredential('', user)) ? [user] : []),
    ...path.split('/').filter((segment) => LONG_TOKEN.test(segment)),
    ...query.split('&').flatMap((pair) => {
      const [, name = '', value = ''] = /^([^=]*)=(.*)$/.exec(pair) ?? [];
      return isCredential(name, value) ? [value] : [];
    }),
  ];
  return parts.flatMap((part) => [part, unescape(part)]);
}

const credentialsInAddresses = (text: string) => (text.match(ADDRESSES) ?? []).flatMap(credentialsInAddress);

/** The addresses in a command that have a password. */
export const loginAddressesIn = (command: string): string[] =>
  (command.match(ADDRESSES) ?? []).filter((address) => /\/\/[^/@:]*:[^$/@][^/@]*@/.test(address));

/** The passwords and keys inside a text: in its addresses, and wherever it gives a value to a secret's name. */
export function credentialsInText(text: string): string[] {
  const assigned = [...text.matchAll(ASSIGNMENTS)].flatMap(([, key, flag, double, single, bare]) => {
    const [name, value] = [key ?? flag ?? '', double ?? single ?? bare ?? ''];
    return isSecretName(name) && isCredential(name, value) ? [value.replace(SCHEME, '')] : [];
  });
  return [...credentialsInAddresses(text), ...assigned];
}

/** The credentials in the value of a field, a variable, a header or an argument. */
export function credentialsIn(name: string, value: string): string[] {
  const [, assigned, rest = ''] = /^([\w-]+)=([^=\s]\S*)$/.exec(value) ?? [];
  return [
    ...(isCredential(name, value) ? [value.replace(SCHEME, '')] : []),
    ...(assigned && !rest.includes(';') ? credentialsIn(assigned, rest) : credentialsInText(value)),
  ];
}

/** Whether a credential can be masked wherever it stands, without garbling ordinary text. */
export const isMaskable = (credential: string): boolean =>
  credential.length >= MIN_SECRET_CHARS && !isOrdinaryWord(credential);
