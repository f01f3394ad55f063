import type { Network, Team } from '@convoke/contracts';
import { endOf } from './setup-report';

const UNTRUSTED =
  /self.signed.cert|unable.to.(verify.(the.first|leaf)|get.(local.)?issuer)|certificate.verify.failed|unknown.?(authority|issuer)|PKIX path/i;
const REFUSED = /^Network: .* was refused: .*(listed|may reach)\.$/m;
const STALE_LOCKFILE =
  /lock ?file.*(needs to be updated|had changes|would have been modified)|from lock file|OUTDATED_LOCKFILE|lock file's/i;

function remedyFor(output: string, { sandbox }: Team, network: Network): string | false {
  const [ending = ''] = output.split('\n', 1);
  if (ending === 'Exit code 127.')
    return 'A program is missing. Install it and put it on the PATH that Convoke starts with, or name its folder in sandbox.mounts.';
  if (STALE_LOCKFILE.test(output))
    return 'The lockfile does not match the manifest. An agent can update it with the network, which `network: ask` in the team file lets it ask for.';
  if (!network) return 'It had no network. If it downloads packages, set sandbox.setup_network: true.';
  if (REFUSED.test(output))
    return 'If it needs a host that was refused, list that under sandbox.setup_network.';
  if (UNTRUSTED.test(output))
    return "A server's certificate is not trusted. Start Convoke with its authority in SSL_CERT_FILE and NODE_EXTRA_CA_CERTS, or in the system's store.";
  return (
    ending.includes('sandbox.timeout') && `If it needs longer than ${sandbox.timeout}, raise sandbox.timeout.`
  );
}

/** What a failed `setup` wrote that matters, and what is likely to mend it. */
export const describeFailure = (output: string, team: Team, network: Network): string =>
  [endOf(output, { withFirstErrors: true }), remedyFor(output, team, network)].filter(Boolean).join('\n');
