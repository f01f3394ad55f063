import { MANAGER_TEAM, type SkillVersionView } from '@convoke/contracts';
import { useLocation } from 'wouter';
import { download } from '../api/download';
import { api } from '../api/gateway';
import { useOne } from '../api/queries';
import { useCan } from '../api/resources';
import { Action, Delete } from '../ui/actions';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Page } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';

const ORIGINS: Record<string, string> = { uploaded: 'An upload', builtin: 'The bundled catalogue' };

interface Skill {
  name: string;
  versions: SkillVersionView[];
  etag: string;
}

/** Without `version`, all of them. */
function DeleteVersions({ name, versions, etag, version }: Skill & { version?: string }) {
  const [, navigate] = useLocation();
  return (
    <Delete
      what={version ? `${name} ${version}` : name}
      remove={() => api.call('DELETE /v1/skills/:name', { name, version }, { ifMatch: etag })}
      dependents={() => api.call('GET /v1/skills/:name/dependents', { name, version })}
      then={() => (!version || versions.length === 1) && navigate('/skills')}
    >
      {version ? 'No new run gets this version.' : 'Every version is deleted.'} Runs under way keep what they
      have. A team file that names its source installs it again.
    </Delete>
  );
}

function Pin({ name, versions, etag, of }: Skill & { of: SkillVersionView }) {
  const { version, pinned } = of;
  if (pinned)
    return (
      <Action
        act={() => api.call('DELETE /v1/skills/:name/pin', { name }, { ifMatch: etag })}
        done={`New runs get the newest version of ${name}.`}
      >
        Unpin
      </Action>
    );
  return (
    <Action
      act={() => api.call('PUT /v1/skills/:name/pin', { name, body: { version } }, { ifMatch: etag })}
      done={`New runs get ${name} ${version}.`}
    >
      {versions.indexOf(of) > versions.findIndex(({ current }) => current) ? 'Roll back' : 'Pin'}
    </Action>
  );
}

function Versions(skill: Skill) {
  const { name, versions } = skill;
  const admin = useCan('admin');
  const pinned = versions.find((each) => each.pinned);
  return (
    <>
      <p className="notice">
        {pinned
          ? `Pinned to ${pinned.version}: new runs get it, even after a newer one is installed, unless their team's range of versions rules it out.`
          : 'New runs get the newest version that their team allows.'}{' '}
        Runs under way keep theirs.
      </p>
      <Table
        rows={versions}
        keyOf={({ version }) => version}
        columns={{
          Version: ({ version, description, current, pinned }) => (
            <>
              <strong>{version}</strong> {current && <Status of="ok" label={pinned ? 'Pinned' : 'Newest'} />}
              <small className="clamp">{description}</small>
            </>
          ),
          Installed: ({ installed_at, origins }) => (
            <>
              <span className="name">{when(installed_at)}</span>
              <small>{origins.map((each) => ORIGINS[each] ?? each).join(', ')}</small>
            </>
          ),
          'Used by': ({ used_by }) =>
            used_by
              .map(({ team, agent }) => (team === MANAGER_TEAM ? agent : `${agent} (${team})`))
              .join(', ') || <span className="muted">Nobody</span>,
          Actions: (each) => {
            const { version } = each;
            const zip = () =>
              download(api.fetch('GET /v1/skills/:name/zip', { name, version }), `${name}-${version}.zip`);
            return (
              <>
                {admin && <Pin {...skill} of={each} />}
                <Action className="quiet" act={zip}>
                  Download
                </Action>
                {admin && <DeleteVersions {...skill} version={version} />}
              </>
            );
          },
        }}
      />
    </>
  );
}

export function SkillPage({ name }: { name: string }) {
  const admin = useCan('admin');
  const query = useOne('GET /v1/skills/:name/versions', { name });
  return (
    <Page
      title={name}
      about={query.data?.versions.find(({ current }) => current)?.description}
      back={['/skills', 'Skills']}
      actions={admin && query.data && <DeleteVersions name={name} {...query.data} />}
    >
      <Loaded query={query}>{(skill) => <Versions name={name} {...skill} />}</Loaded>
    </Page>
  );
}
