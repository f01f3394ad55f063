import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cleanEnv, deployTool, tempFolder, type DeployTool } from '@convoke/testing';
import { execa } from 'execa';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../support/command';

export const CHART = join(ROOT, 'deploy/helm/convoke');
export const source = (path: string): string => readFileSync(join(ROOT, path), 'utf8');

/** Returns what the tool printed, or throws it. It finds no cluster and no setting of the user's. */
export async function tool(name: DeployTool, args: string[], { env = {}, input = '' } = {}): Promise<string> {
  const options = { cwd: ROOT, env: cleanEnv({ HOME: tempFolder(), ...env }), extendEnv: false, input };
  return (await execa(await deployTool(name), args, options)).stdout;
}

interface Container {
  args: string[];
  env: { name: string; value?: string; valueFrom?: { secretKeyRef?: { name: string; key: string } } }[];
  ports: { name: string; containerPort: number }[];
  securityContext: object;
  startupProbe: Probe;
  livenessProbe: Probe;
  readinessProbe: Probe;
}
type Probe = { httpGet: { path: string; port: string } };

export interface Manifest {
  kind: string;
  metadata: { name: string };
  data: Record<string, string>;
  spec: {
    replicas?: number;
    template: { metadata: { annotations: object }; spec: { containers: [Container]; hostUsers?: boolean } };
    triggers: [{ metadata: { query: string; threshold: string } }];
  };
}

export const LEAST = {
  image: { repository: 'convoke' },
  s3: { bucket: 'files' },
  secret: { existing: 'own' },
};
export const EVERYTHING = {
  ...LEAST,
  secret: {
    values: {
      CONVOKE_TOKEN: 'a: "token"',
      CONVOKE_SECRET_KEY: 'the-secret-key-of-this-test',
      REDIS_URL: 'redis://redis',
    },
  },
  teams: { fixers: 'name: fixers\r\nagents: [{name: solo}]\r\n' },
  filesSecret: 'certificates',
  runners: { autoscaling: { enabled: true, prometheusUrl: 'http://prometheus:9090' } },
  ingress: { enabled: true, host: 'convoke.example', tlsSecret: 'tls', className: 'nginx' },
  monitoring: { podMonitor: true, alerts: true, dashboard: true },
  backup: { enabled: true, to: 's3://backups/convoke/' },
};

export const valuesFile = (values: object) =>
  join(tempFolder({ 'values.json': JSON.stringify(values) }), 'values.json');

export async function render(values: object): Promise<Manifest[]> {
  const text = await tool('helm', [
    'template',
    'convoke',
    CHART,
    '--namespace',
    'prod',
    '-f',
    valuesFile(values),
  ]);
  return parseAllDocuments(text).map((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() as Manifest;
  });
}

export const ofKind = (manifests: Manifest[], kind: string) => manifests.filter((each) => each.kind === kind);
