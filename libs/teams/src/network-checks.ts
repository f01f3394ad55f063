import {
  endpointOf,
  matchHost,
  networkOf,
  parseHostRule,
  type NetworkGrant,
  type Team,
} from '@convoke/contracts';
import { formatPath, type Path } from './places';
import { fault, warn, type Remark } from './remarks';
import { ADDRESS } from './tool-checks';

const NEEDS_SANDBOX = 'cannot be enforced with run_commands_without_sandbox; remove one of the two';
/** Commands need the sandbox's own values of these. */
const RESERVED = /^(PATH|HOME|TMPDIR|(HTTPS?|ALL|NO)_PROXY)$/i;

/** The rules for lists of hosts and for `sandbox.credentials`. */
export function* checkNetwork(team: Team): Iterable<Remark> {
  const { sandbox, agents, teammates } = team;
  const grants: [Path, NetworkGrant][] = [
    [['sandbox', 'setup_network'], sandbox.setup_network],
    [['teammates', 'network'], teammates?.network ?? false],
    ...agents.map(({ network }, index): [Path, NetworkGrant] => [['agents', index, 'network'], network]),
  ];
  for (const [path, grant] of grants)
    if (sandbox.run_commands_without_sandbox && Array.isArray(networkOf(grant)))
      yield fault(path, `the list of hosts in ${formatPath(path)} ${NEEDS_SANDBOX}`);

  const reach = networkOf(...grants.map(([, grant]) => grant === 'ask' || grant));
  const taken = new Set(Object.keys(sandbox.env ?? {}));
  for (const [index, { variable, url }] of (sandbox.credentials ?? []).entries()) {
    const path = ['sandbox', 'credentials', index];
    if (sandbox.run_commands_without_sandbox) yield fault(path, `sandbox.credentials ${NEEDS_SANDBOX}`);
    if (taken.has(variable) || RESERVED.test(variable))
      yield fault([...path, 'variable'], `${variable} is already set in the sandbox; choose another name`);
    taken.add(variable);
    if (!ADDRESS.test(url) || url.includes('?'))
      yield fault(
        [...path, 'url'],
        `the url of ${variable} must start with http://, https:// or env:, and have no query`,
      );
    else if (/^http/i.test(url) && URL.canParse(url) && reach !== true) {
      const address = new URL(url);
      if (!matchHost((reach || []).map(parseHostRule), endpointOf(address)))
        yield warn(
          [...path, 'url'],
          `nothing may reach ${address.host}, so ${variable} will be refused; list it under an agent's network, or sandbox.setup_network`,
        );
    }
  }
}
