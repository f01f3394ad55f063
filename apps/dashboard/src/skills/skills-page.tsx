import { Puzzle } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { useAgents, useCan, useSkills, type SkillView } from '../api/resources';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Card, Empty, Page } from '../ui/page';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { DistributeForm } from './distribute-form';

function SkillCard({ skill }: { skill: SkillView }) {
  const { name, version, description, installed_at, pinned } = skill;
  const admin = useCan('admin');
  const holders = (useAgents().data ?? []).filter(({ required_skills }) => required_skills.includes(name));
  return (
    <Card
      title={name}
      actions={
        <Status
          of={installed_at ? 'ok' : 'bundled'}
          label={installed_at ? `${pinned ? 'Pinned' : 'Installed'} ${version}` : 'Bundled'}
        />
      }
    >
      <p className="muted grow">{description}</p>
      {holders.length > 0 && <p>Held by {holders.map(({ agent_key }) => agent_key).join(', ')}</p>}
      <div className="row">
        {admin && (
          <Opener title={`Distribute ${name}`} label="Distribute">
            {(close) => <DistributeForm skill={skill} close={close} />}
          </Opener>
        )}
        {installed_at && (
          <Link className="button" href={path`/skills/${name}`} aria-label={`Versions of ${name}`}>
            Versions
          </Link>
        )}
      </div>
    </Card>
  );
}

export function SkillsPage() {
  const [filter, setFilter] = useState('');
  const query = useSkills();
  const data = query.data
    ?.filter(({ name, current, installed_at }, _, all) =>
      installed_at ? current : !all.some((each) => each.name === name && each.current),
    )
    .filter(({ name, description }) =>
      `${name} ${description}`.toLowerCase().includes(filter.trim().toLowerCase()),
    )
    .sort((a, b) => Number(!a.installed_at) - Number(!b.installed_at));
  return (
    <Page
      title="Skills"
      about="Instructions and scripts that an agent loads when it needs them."
      actions={
        <>
          <input
            type="search"
            aria-label="Search skills"
            placeholder="Search"
            value={filter}
            onChange={({ target }) => setFilter(target.value)}
          />
          {useCan('admin') && (
            <Opener title="Distribute Skill" className="primary">
              {(close) => <DistributeForm close={close} />}
            </Opener>
          )}
        </>
      }
    >
      <Loaded
        query={{ data, error: query.error, refetch: query.refetch }}
        empty={
          <Empty icon={Puzzle} title="No skill matches">
            Try other words, or upload one as a ZIP.
          </Empty>
        }
      >
        {(skills) => (
          <div className="tiles">
            {skills.map((skill) => (
              <SkillCard key={`${skill.name} ${skill.installed_at}`} skill={skill} />
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
