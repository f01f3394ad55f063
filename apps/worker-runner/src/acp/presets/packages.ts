import { Problem, type AcpPreset } from '@convoke/contracts';

/** The versions that the presets were tried with. How an agent asks for permission changes between versions. */
export const VERSIONS: Record<AcpPreset, string> = { opencode: '1.19.5', codex: '0.16.0', claude: '0.117.1' };
const RIPGREP_VERSION = '1.18.0';

/** Claude's adapter is a script. The others are binaries. */
export const CLAUDE_NODE_MAJOR = 22;
export const needsOwnNode = (preset: AcpPreset): boolean =>
  preset === 'claude' && parseInt(process.versions.node, 10) < CLAUDE_NODE_MAJOR;

/** Where each agent's program is, in its folder. The links are made by the install. */
export const PROGRAMS = { agent: 'bin/agent', node: 'node/bin/node', tools: 'tools' };

export interface Platform {
  os: string;
  arch: string;
  musl: boolean;
}

export interface Packages {
  /** Versions by name. */
  dependencies: Record<string, string>;
  /** Files under node_modules, by the path of the link to each. */
  links: Record<string, string>;
}

export function thisPlatform(): Platform {
  // Otherwise the report looks up the name of every open socket's peer, and blocks meanwhile.
  Object.assign(process.report, { excludeNetwork: true });
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  const { platform: os, arch } = process;
  return { os, arch, musl: os === 'linux' && !header.glibcVersionRuntime };
}

/** Names the package of this platform's binary, since the general ones fetch several or run a script to choose. */
export function packagesOf(preset: AcpPreset, { os, arch, musl }: Platform): Packages {
  const isBuilt = ['linux', 'darwin'].includes(os) && ['x64', 'arm64'].includes(arch);
  if (!isBuilt || (musl && preset === 'codex'))
    throw new Problem(
      'invalid',
      `There is no build of ${preset} for ${os} on ${arch}${musl ? ' with musl' : ''}.`,
    );
  const version = VERSIONS[preset];
  if (preset === 'claude') {
    const name = '@agentclientprotocol/claude-agent-acp';
    return { dependencies: { [name]: version }, links: { [PROGRAMS.agent]: `${name}/dist/index.js` } };
  }
  // The baseline build also runs on processors without AVX2, and a cache may be shared between machines.
  const [name, binary] =
    preset === 'codex'
      ? [`@zed-industries/codex-acp-${os}-${arch}`, 'codex-acp']
      : [`opencode-${os}-${arch}${arch === 'x64' ? '-baseline' : ''}${musl ? '-musl' : ''}`, 'opencode'];
  // Both search with ripgrep, which opencode would otherwise download from inside the sandbox.
  const ripgrep = `@vscode/ripgrep-${os}-${arch}`;
  return {
    dependencies: { [name]: version, [ripgrep]: RIPGREP_VERSION },
    links: { [PROGRAMS.agent]: `${name}/bin/${binary}`, [`${PROGRAMS.tools}/rg`]: `${ripgrep}/bin/rg` },
  };
}
