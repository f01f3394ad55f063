import { mayBeKeyFile } from './key-files';
import { credentialsIn, credentialsInText, isMaskable, isPlaceholder } from './recognition';

const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----([^]*?)(?:-----END [A-Z\d ]+-----|$)/g;
const PEM_LINE = /^[A-Za-z\d+/=]+$/;
/** A line of `.env`, INI, YAML or JSON. One that is commented out holds a credential as often. */
const ASSIGNMENT = /^[#;\s]*(?:export +)?["']?([\w.-]+)["']?\s*(?:=(?!=*$)|:(?!\S*:))\s*(.*)$/;
/** A token by itself, or the last field of a line of `.pgpass`. */
const BARE_VALUE = /^(?![#;["'{]|.*\/\/.*:)(?:\S*:)?([^\s:]+)$/;
const QUOTED = /^(["'`])(.*)\1/;
const SECRET_WORD = /(secret|pass(word|wd)?|token|key|salt|credentials?)([_.-]|$)/i;
const NETRC_PASSWORD = /\bpassword\s+(\S+)/g;

function credentialsInLine(line: string): string[] {
  const [, name, written = ''] = ASSIGNMENT.exec(line) ?? [];
  if (name === undefined) return credentialsIn('key', BARE_VALUE.exec(line)?.[1] ?? '');
  const value = QUOTED.exec(written)?.[2] ?? written.replace(/\s+#.*/, '');
  // A setting can have a digit, or a name such as PASSWORD_POLICY, but seldom both.
  const [hasDigit, hasSecretWord] = [/\d/.test(value), SECRET_WORD.test(name)];
  return hasDigit || hasSecretWord ? credentialsIn(hasDigit && hasSecretWord ? 'key' : name, value) : [];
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
