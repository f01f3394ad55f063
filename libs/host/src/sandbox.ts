import { execa } from 'execa';
import { findProgram, type Program } from './programs';

const OPT_OUT =
  'To run commands with your own rights instead, write `sandbox: {run_commands_without_sandbox: true}` in the team file.';

/** It comes with macOS. */
export const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

export const BUBBLEWRAP: Program = {
  label: 'bubblewrap',
  binaries: ['bwrap'],
  packages: process.platform === 'linux' ? { conda: 'bubblewrap', apt: 'bubblewrap' } : {},
  advice: `On Linux, run \`sudo apt install bubblewrap\`; elsewhere, run Convoke in a Linux container. ${OPT_OUT}`,
};

/** The path of a sandbox that works here, or why there is none and how to get one. */
export async function findSandbox(
  env: NodeJS.ProcessEnv,
): Promise<{ program: string } | { missing: string }> {
  if (process.platform === 'darwin') return { program: SANDBOX_EXEC };
  const bwrap = findProgram(BUBBLEWRAP, env);
  if (!bwrap) return { missing: `bubblewrap is not installed. ${BUBBLEWRAP.advice}` };
  const probe = await execa(
    bwrap,
    ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '/bin/sh', '-c', ':'],
    { reject: false, timeout: 20_000 },
  );
  if (!probe.failed) return { program: bwrap };
  const cause = probe.stderr.trim() || probe.shortMessage;
  return {
    missing: `bubblewrap cannot isolate commands here (${cause}). Allow unprivileged user namespaces, or install your distribution's own package. ${OPT_OUT}`,
  };
}
