import { SSO_CALLBACK_PATH } from '@convoke/contracts';
import { useOne } from '../api/queries';
import { Copyable } from '../ui/copyable';
import { Loaded } from '../ui/loaded';
import { Card, Facts } from '../ui/page';
import { TurnedAwayTable } from './turned-away';

export const SingleSignOn = () => (
  <Loaded query={useOne('GET /v1/sso')}>
    {({ provider, turned_away }) => (
      <>
        <Card title="Identity provider">
          {provider ? (
            <div className="settings-facts">
              <Facts
                of={[
                  ['Issuer', provider.issuer],
                  ['Client ID', provider.client_id],
                  ['Claim of the role', <code>{provider.claims.role}</code>],
                  ['Claim of teams', <code>{provider.claims.teams}</code>],
                  ['Claim of groups', <code>{provider.claims.groups}</code>],
                ]}
              />
            </div>
          ) : (
            <p>
              Single sign-on is not set up. Register Convoke with an OpenID Connect provider, and start the
              gateway with <code>CONVOKE_OIDC_ISSUER</code>, <code>CONVOKE_OIDC_CLIENT_ID</code> and{' '}
              <code>CONVOKE_OIDC_CLIENT_SECRET</code>.
            </p>
          )}
          <Copyable
            label="Redirect address"
            value={location.origin + SSO_CALLBACK_PATH}
            hint={`Register this at the provider.${provider ? " The settings above come from the gateway's CONVOKE_OIDC_ variables." : ''}`}
          />
        </Card>
        {provider && (
          <Card title="Turned away">
            {turned_away.length > 0 ? (
              <TurnedAwayTable rows={turned_away} />
            ) : (
              <p className="muted">
                Nobody. Someone who signs in with no role appears here, to be added or linked.
              </p>
            )}
          </Card>
        )}
      </>
    )}
  </Loaded>
);
