import { mayBeKeyFile } from './key-files';
import { credentialsIn, credentialsInText, isMaskable, isPlaceholder, looksRandom } from './recognition';

const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----([^]*?)(?:-----END [A-Z\d ]+-----|$)/g;
const PEM_LINE = /^[A-Za-z\d+/=]+$/;
/** A line of `.env`, INI, YAML or JSON. One that is commented out holds a credential as often. */
const ASSIGNMENT = /^[#;\s]*(?:export +)?["']?([\w.-]+)["']?\s*(?:=(?!=*$)|:(?!\S*:))\s*(.*)$/;
/** A token by itself, or the last field of a line of `.pgpass`. */
const BARE_VALUE = /^(?![#;["'{]|.*\/\/.*:)(?:\S*:)?([^\s:]+)$/;
const QUOTED = /^(["'`])(.*)\1/;
const SECRET_WORD = /(secret|pass(word|wd)?|token|key|salt|credentials?)([_.-]|$)/i;
/** Under a name that does not tell. `uploads-2026` and `postgres:16-alpine` do not. */
const LOOKS_LIKE_PASSWORD = /^(?=.*\d)((?=.*[a-z])(?=.*[A-Z])|.{20})/;
const NETRC_PASSWORD = /\bpassword\s+(\S+)/g;

function credentialsInLine(line: string): string[] {
  const [, name, written = ''] = ASSIGNMENT.exec(line) ?? [];
  if (name === undefined) return credentialsIn('key', BARE_VALUE.exec(line)?.[1] ?? '');
  const value = QUOTED.exec(written)?.[2] ?? written.replace(/\s+#.*/, '');
  // With no digit, it can be a setting such as PASSWORD_FILE.
  if (SECRET_WORD.test(name)) return credentialsIn(/\d/.test(value) ? 'key' : name, value);
  return credentialsIn(name, value).filter((each) => looksRandom(each) || LOOKS_LIKE_PASSWORD.test(each));
}

/** The values that make a file a key file. A private key is one value of several lines. */
export function credentialsInKeyFile(path: string, text: string): string[] {
  const keys = [...text.matchAll(PEM_BLOCK)].flatMap(([, kind = '', body = '']) => {
    const lines = body.split(/\\[rn]|\s+/).filter((line) => PEM_LINE.test(line));
    return kind.includes('PRIVATE') ? lines.join('\n') : [];
  });
  const rest = mayBeKeyFile(path) ? text.replace(PEM_BLOCK, '\n') : '';
  const others = [
    ...credentialsInText(rest),
    ...rest.split('\n').flatMap((line) => credentialsInLine(line.trim())),
    ...(path.endsWith('netrc') ? [...rest.matchAll(NETRC_PASSWORD)].map(([, value = '']) => value) : []),
  ];
  return [...new Set([...keys, ...others])].filter((each) => isMaskable(each) && !isPlaceholder(each));
}
