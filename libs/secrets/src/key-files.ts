import { credentialsInText, isPlaceholder } from './recognition';

/** A file that is known by its content is small. */
const MAX_KEY_FILE_BYTES = 64 * 1024;

const EXAMPLE = /(^|[._-])(examples?|samples?|templates?|tmpl|tpl|dist|defaults?|schema)([._-]|$)/i;
const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|php|c|h|cpp|cs|md|rst|html|pub)$/i;
const KEY_FILE =
  /^(\.env([._-].*)?|(?!go\.env$).+\.env(\.(local|prod\w*|dev\w*|stag\w*|bak))?|\.envrc(\..*)?|\.flaskenv|\.dev\.vars(\..*)?|[._]netrc|\.git-credentials|\.pypirc|\.pgpass|\.my\.cnf|\.s3cfg|\.boto|\.htpasswd|\.dockercfg|\.vault[-_]?(token|pass\w*)(\.txt)?|\.secrets?|kubeconfig|id_(rsa|dsa|ecdsa|ed25519)([._-].*)?|.+\.(p12|pfx|ppk|jks|keystore|kdbx|tfstate(\.backup)?))$/i;
const IN_KEY_FOLDER = /(^|\/)(\.(ssh|aws|azure|gnupg|kube|password-store)\/|\.docker\/config\.json$)/;
/** These are needed for a build as often as they hold a login. */
const SETTINGS_FILE =
  /^(\.?npmrc|\.yarnrc(\.yml)?|\.?bunfig\.toml|pip\.(conf|ini)|\.condarc|\.gemrc|(gradle|local|keystore)\.properties|\.terraformrc|.+\.tfvars(\.json)?|\.?mcp\.json|auth\.(json|toml)|\.?(credentials|secrets?|tokens?|client_secret.*)(\.\w+)?\.(json|ya?ml|toml|ini|txt)|\.?credentials)$/i;
/** A private key is saved under any name, but not as source. */
const MAY_BE_KEY = /^\.?[^.]+$|\.(pem|key|p8|asc|txt|json|priv(ate)?)$/i;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\\[rn]|\s)+[\w+/:, -]{16}/;
const SETTING_LINE = /^\s*([#;].*|[^=]+=.*)?\s*$/;

const nameOf = (path: string) => path.slice(path.lastIndexOf('/') + 1);
const isSourceOrExample = (name: string) => SOURCE.test(name) || EXAMPLE.test(name);

/** Whether a file holds credentials whatever is in it, as `prod.env` and `id_rsa` do. */
export const isKeyFileName = (path: string): boolean =>
  IN_KEY_FOLDER.test(path) || (KEY_FILE.test(nameOf(path)) && !isSourceOrExample(nameOf(path)));

/** The same, or it is of a kind that often does, as `.npmrc` and `tls.pem` are. */
export const mayBeKeyFile = (path: string): boolean =>
  isKeyFileName(path) || SETTINGS_FILE.test(nameOf(path)) || /(\.(pem|p8)|[._-]key)$/i.test(path);

/** Whether it is a key file by its name, or could be one by its content. */
export function isWorthReading(path: string, size = 0): boolean {
  const name = nameOf(path);
  const isOfTheKind = (SETTINGS_FILE.test(name) || MAY_BE_KEY.test(name)) && !isSourceOrExample(name);
  return isKeyFileName(path) || (isOfTheKind && size <= MAX_KEY_FILE_BYTES);
}

/** Whether a file's purpose is to hold credentials. `read` is called only where the name does not tell. */
export async function isKeyFile(path: string, size: number, read: () => Promise<Buffer>): Promise<boolean> {
  if (isKeyFileName(path)) return true;
  if (!isWorthReading(path, size)) return false;
  const name = nameOf(path);
  const text = (await read()).toString();
  // Keynote's files, which are archives, end in .key too.
  if (PRIVATE_KEY.test(text) || (/.\.key$/i.test(name) && !/^PK|PUBLIC KEY/.test(text))) return true;
  if (/npmrc$/.test(name) && !text.split('\n').every((line) => SETTING_LINE.test(line))) return true;
  return SETTINGS_FILE.test(name) && literalCredentialsIn(text).length > 0;
}

const literalCredentialsIn = (text: string) =>
  credentialsInText(text).filter((each) => !isPlaceholder(each) && !/^(true|false|null),?$/.test(each));
