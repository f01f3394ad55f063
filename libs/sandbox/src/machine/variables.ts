import { showCertificates, showPackageFolder } from './named-files';
import { withoutUrlCredentials } from './urls';
import type { View } from './view';

const oneOf = (names: string[], flags = ''): RegExp => new RegExp(`^(${names.join('|')})$`, flags);

const CERTIFICATES = oneOf([
  ...['NODE_EXTRA_CA_CERTS', '(NIX_)?SSL_CERT_FILE', 'SSL_CERT_DIR', 'PIP_CERT', 'GIT_SSL_CA(INFO|PATH)'],
  ...['(REQUESTS|CURL|AWS)_CA_BUNDLE', 'CARGO_HTTP_CAINFO', 'npm_config_cafile', 'NPM_CONFIG_CAFILE'],
  ...[
    'YARN_(HTTPS_)?CA_FILE_PATH',
    'CONDA_SSL_VERIFY',
    'DENO_CERT',
    'HTTPLIB2_CA_CERTS',
    'BUNDLE_SSL_CA_CERT',
  ],
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
]);
const PACKAGE_SOURCES = oneOf([
  ...['(PIP|UV)_(FIND_LINKS|INDEX_URL|EXTRA_INDEX_URL)', 'UV_(DEFAULT_)?INDEX', 'GOPROXY'],
]);
const NPM = oneOf(['npm_config_((@[\\w.-]+:)?registry|strict[_-]ssl|disturl|fetch[_-][a-z_-]+)'], 'i');
const OTHERS = oneOf([
  ...['LANG', 'LANGUAGE', 'LC_(ALL|CTYPE|COLLATE|MESSAGES|MONETARY|NUMERIC|TIME)', 'TZ', 'LOCALE_ARCHIVE'],
  ...[
    '(PYENV|RBENV|NODENV)_VERSION',
    '(ASDF|MISE)_[A-Z]+_VERSION',
    'CONDA_DEFAULT_ENV',
    'CONDA_CHANNEL_ALIAS',
  ],
  ...['COREPACK_(NPM_REGISTRY|ENABLE_[A-Z_]+)', 'YARN_(NPM_REGISTRY_SERVER|REGISTRY)', 'NODE_USE_SYSTEM_CA'],
  ...[
    'PIP_(TRUSTED_HOST|NO_INDEX|(DEFAULT_)?TIMEOUT|RETRIES|DISABLE_PIP_VERSION_CHECK|BREAK_SYSTEM_PACKAGES)',
  ],
  ...['UV_(INDEX_STRATEGY|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|HTTP_TIMEOUT)'],
  ...['UV_PYTHON_(INSTALL_MIRROR|PREFERENCE|DOWNLOADS)', 'PYTHON(DONTWRITEBYTECODE|UNBUFFERED|UTF8)'],
  ...['GO(TOOLCHAIN|SUMDB|NOSUMDB|PRIVATE|NOPROXY|INSECURE|EXPERIMENT)', 'CGO_ENABLED', 'CC', 'CXX'],
  ...['RUSTUP_(TOOLCHAIN|DIST_SERVER|UPDATE_ROOT|AUTO_INSTALL)', 'CARGO_REGISTRIES_\\w+_(INDEX|PROTOCOL)'],
  ...[
    'CARGO_NET_(RETRY|GIT_FETCH_WITH_CLI)',
    'CARGO_HTTP_(TIMEOUT|CHECK_REVOKE|MULTIPLEXING)',
    'MVNW_REPOURL',
  ],
]);
const PROXIES = oneOf(
  ['(https?|all|ftp)_proxy', 'npm_config_(https[_-])?proxy', '(pip|cargo_http)_proxy'],
  'i',
);
const JVM_OPTIONS = oneOf(['JAVA_TOOL_OPTIONS', '(JAVA|MAVEN|GRADLE)_OPTS']);
export const LOOPBACK = ['localhost', '127.0.0.1', '::1', 'sandbox'];

/** The system properties that say whom a JVM trusts. */
export const JVM_PROPERTY = String.raw`javax\.net\.ssl\.trustStore(Type)?`;
/** Every JDK comes with this password, and some stores cannot be read without it. */
const STOCK_PASSWORD = '-Djavax.net.ssl.trustStorePassword=changeit';

/** Go's flags, but for those such as `-ldflags` that carry values into a build. */
export const safeGoFlags = (flags: string): string =>
  flags
    .split(/\s+/)
    .filter((flag) => /^--?(mod|modcacherw|buildvcs|trimpath|tags|p|count|race|v)(=|$)/.test(flag))
    .join(' ');

function safeJvmOptions(view: View, options: string): string {
  return options
    .split(/\s+/)
    .filter((option) => {
      const [, name = '', value = ''] = /^-D([^=]+)=(.*)/.exec(option) ?? [];
      if (name === 'javax.net.ssl.trustStore') showCertificates(view, value);
      return (
        oneOf([JVM_PROPERTY]).test(name) ||
        option === STOCK_PASSWORD ||
        /^-X(mx|ms|ss)\d+[kmg]?$/i.test(option)
      );
    })
    .join(' ');
}

/** The variables on the allow-list, without credentials. Shows the files that they name. */
export function passedVariables(view: View, env: NodeJS.ProcessEnv): Record<string, string> {
  const passed: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (!value) continue;
    if (CERTIFICATES.test(name)) for (const path of value.split(':')) showCertificates(view, path);
    if (PACKAGE_SOURCES.test(name))
      for (const source of value.split(/[\s,|]+/)) showPackageFolder(view, source);

    if (name === 'GOFLAGS') passed[name] = safeGoFlags(value);
    else if (JVM_OPTIONS.test(name)) passed[name] = safeJvmOptions(view, value);
    else if ([CERTIFICATES, PACKAGE_SOURCES, NPM, OTHERS].some((names) => names.test(name))) {
      passed[name] = withoutUrlCredentials(value);
    }
  }
  return Object.fromEntries(Object.entries(passed).filter(([, value]) => value));
}

/** The proxies, which a command's own server on `localhost` is never reached through. */
export function proxyVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const proxies = Object.entries(env).flatMap(([name, value]) =>
    value && PROXIES.test(name) ? [[name, withoutUrlCredentials(value)] as const] : [],
  );
  if (!proxies.length) return {};
  const direct = [env.no_proxy, env.NO_PROXY].flatMap((list) => list?.split(/[\s,]+/) ?? []).filter(Boolean);
  // Most tools take `*` to mean every host only when it stands alone.
  const noProxy = direct.includes('*') ? '*' : [...new Set([...direct, ...LOOPBACK])].join(',');
  return { ...Object.fromEntries(proxies), NO_PROXY: noProxy, no_proxy: noProxy };
}
