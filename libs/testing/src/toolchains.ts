import { execa } from 'execa';

/** What the projects in test/projects are built with. */
const PROGRAMS = ['npm', 'python3', 'go', 'cargo', 'cc', 'javac', 'mvn'];

export async function requireToolchains(): Promise<void> {
  const script = 'for program; do command -v "$program" >/dev/null || echo "$program"; done';
  const { stdout: missing } = await execa('sh', ['-c', script, 'sh', ...PROGRAMS], { lines: true });
  if (missing.length > 0) throw new Error(`Put these programs on the PATH: ${missing.join(', ')}.`);
}
