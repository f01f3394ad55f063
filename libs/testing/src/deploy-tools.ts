import { ensureProgram, type Program } from '@convoke/host';

const TOOLS = {
  helm: { conda: 'kubernetes-helm', brew: 'helm' },
  'docker-compose': { conda: 'docker-compose', brew: 'docker-compose' },
  // conda-forge's Prometheus is the server alone.
  promtool: { apt: 'prometheus', brew: 'prometheus' },
} satisfies Record<string, Program['packages']>;

export type DeployTool = keyof typeof TOOLS;

/** The path of a program that checks deployment files. None needs a container engine or a cluster. */
export const deployTool = (name: DeployTool): Promise<string> =>
  ensureProgram(
    { label: name, binaries: [name], packages: TOOLS[name], advice: 'Put it on the PATH.' },
    process.env,
    (news) => console.error(news),
  );

export const ensureDeployTools = () => Promise.all((Object.keys(TOOLS) as DeployTool[]).map(deployTool));
