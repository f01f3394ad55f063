import { dirname, join } from 'node:path';
import { JVM_PROPERTY, safeGoFlags } from '../variables';
import type { AllowList } from './allow-list';
import { GO_ENV, NPMRC, PIP_CONF, PROPERTIES, TOML, YAML, YARNRC, type Format } from './formats';
import type { Values } from './values';

export interface SettingsFile {
  /** Where the tool reads its settings, the strongest last. */
  sources: (string | undefined)[];
  /** Where in the sandbox's home the tool finds what is kept of them all. */
  target: string;
  format: Format;
  allowed: AllowList;
}

export interface Whereabouts {
  env: NodeJS.ProcessEnv;
  home: string;
  /** The real path of a program on the PATH. */
  locate: (program: string) => string | undefined;
}

/** No proxy is kept: a tool that had one of its own would pass over the sandbox's. */
export function settingsFiles({ env, home, locate }: Whereabouts, values: Values): SettingsFile[] {
  const { plain, certificates, packages } = values;
  const config = env.XDG_CONFIG_HOME || join(home, '.config');
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  const node = locate('node');
  const npmPrefix = env.NPM_CONFIG_PREFIX || (node && dirname(dirname(node)));
  const npm: AllowList = {
    '(@[\\w.-]+:)?registry|strict-ssl|disturl|fetch-[a-z-]+|network-timeout': plain,
    'ignore-scripts|legacy-peer-deps|omit-lockfile-registry-resolved|fund|audit|update-notifier|nodedir':
      plain,
    'min-release-age|minimum-release-age|before|save-exact|ca': plain,
    cafile: certificates,
  };
  const uvIndexes: AllowList = {
    '(extra-)?index-url|find-links': packages,
    'no-index|index-strategy|native-tls|system-certs|allow-insecure-host|exclude-newer': plain,
    'python-(install-mirror|preference|downloads)': plain,
  };
  return [
    {
      sources: [
        '/etc/npmrc',
        env.NPM_CONFIG_GLOBALCONFIG ||
          env.npm_config_globalconfig ||
          (npmPrefix && join(npmPrefix, 'etc/npmrc')),
        env.NPM_CONFIG_USERCONFIG || env.npm_config_userconfig || join(home, '.npmrc'),
      ],
      target: '.npmrc',
      format: NPMRC,
      allowed: npm,
    },
    { sources: [join(home, '.yarnrc')], target: '.yarnrc', format: YARNRC, allowed: npm },
    {
      sources: [join(home, '.yarnrc.yml')],
      target: '.yarnrc.yml',
      format: YAML,
      allowed: {
        'npmRegistryServer|enableStrictSsl|enableScripts|unsafeHttpWhitelist': plain,
        'caFilePath|httpsCaFilePath': certificates,
        npmScopes: { '.+': { npmRegistryServer: plain } },
      },
    },
    {
      sources: [
        ...[
          '/etc/xdg/pip/pip.conf',
          '/etc/pip.conf',
          join(home, '.pip/pip.conf'),
          join(config, 'pip/pip.conf'),
        ],
        env.PIP_CONFIG_FILE,
      ],
      target: '.config/pip/pip.conf',
      format: PIP_CONF,
      allowed: {
        'global|install|download|wheel': {
          '(extra-)?index-url|find-links': packages,
          'no-index|trusted-host|(default-)?timeout|retries|disable-pip-version-check': plain,
          'break-system-packages': plain,
          cert: certificates,
        },
      },
    },
    {
      sources: env.UV_CONFIG_FILE ? [env.UV_CONFIG_FILE] : ['/etc/uv/uv.toml', join(config, 'uv/uv.toml')],
      target: '.config/uv/uv.toml',
      format: TOML,
      allowed: {
        ...uvIndexes,
        pip: uvIndexes,
        index: { url: packages, 'name|default|explicit|format': plain },
      },
    },
    {
      sources: [join(home, '.condarc'), env.CONDARC],
      target: '.condarc',
      format: YAML,
      allowed: {
        '(default_)?channels|channel_alias|channel_priority': plain,
        custom_channels: { '.+': plain },
        ssl_verify: certificates,
      },
    },
    {
      sources: [env.GOENV || join(config, 'go/env')],
      target: '.config/go/env',
      format: GO_ENV,
      allowed: {
        'GO(TOOLCHAIN|SUMDB|NOSUMDB|PRIVATE|NOPROXY|INSECURE|EXPERIMENT)|CGO_ENABLED': plain,
        GOPROXY: packages,
        GOFLAGS: safeGoFlags,
      },
    },
    {
      sources: [join(cargo, 'config.toml'), join(cargo, 'config')],
      target: '.cargo/config.toml',
      format: TOML,
      allowed: {
        source: { '.+': { 'registry|replace-with': plain, 'directory|local-registry': packages } },
        registries: { '.+': { 'index|protocol': plain } },
        http: { 'timeout|check-revoke|multiplexing': plain, cainfo: certificates },
        net: { 'retry|git-fetch-with-cli': plain },
      },
    },
    {
      sources: [join(env.GRADLE_USER_HOME || join(home, '.gradle'), 'gradle.properties')],
      target: '.gradle/gradle.properties',
      format: PROPERTIES,
      allowed: {
        'systemProp\\.javax\\.net\\.ssl\\.trustStore': certificates,
        [`systemProp\\.${JVM_PROPERTY}`]: plain,
      },
    },
    {
      sources: [env.MISE_GLOBAL_CONFIG_FILE || join(config, 'mise/config.toml')],
      target: '.config/mise/config.toml',
      format: TOML,
      allowed: { tools: { '.+': plain } },
    },
  ];
}
