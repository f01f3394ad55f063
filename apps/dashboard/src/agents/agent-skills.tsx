import type { AgentView } from '@convoke/contracts';
import { Puzzle } from 'lucide-react';
import { api } from '../api/gateway';
import { useCan, useSkills } from '../api/resources';
import { DistributeForm } from '../skills/distribute-form';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Empty } from '../ui/page';
import { Table } from '../ui/table';

export function AgentSkills({ agent }: { agent: AgentView }) {
  const admin = useCan('admin');
  const skills = useSkills().data ?? [];
  const remove = (name: string) =>
    api.call(
      'PUT /v1/agents/:agent',
      {
        agent: agent.id,
        body: {
          required_skills: agent.required_skills.filter((each) => each !== name),
        },
      },
      { ifMatch: agent.etag },
    );
  return (
    <>
      <div className="toolbar">
        <h2>Distributed Skills</h2>
        {admin && (
          <Opener title="Upload Skill Package">
            {(close) => <DistributeForm agent={agent} close={close} />}
          </Opener>
        )}
      </div>
      {agent.required_skills.length === 0 ? (
        <Empty icon={Puzzle} title="No skills">
          A skill teaches an agent a procedure. It has a new one from its next run on.
        </Empty>
      ) : (
        <Table
          rows={agent.required_skills}
          keyOf={(name) => name}
          columns={{
            Skill: (name) => <strong>{name}</strong>,
            Description: (name) => skills.findLast((skill) => skill.name === name)?.description,
            Actions: (name) => admin && <Action act={() => remove(name)}>Remove</Action>,
          }}
        />
      )}
    </>
  );
}
