import { humanSchema, type Human, type Role } from '@convoke/contracts';
import { useAgents, useTeams } from '../api/resources';
import { useKept } from '../ui/draft';
import { ErrorAt } from '../ui/field-errors';
import { Check, Checks, Select, type Values } from '../ui/form';

type Rights = Pick<Human, 'role' | 'reach'>;

export const ROLE_NAMES: Record<Role, string> = {
  viewer: 'Viewer',
  operator: 'Operator',
  admin: 'Administrator',
};

export function rightsIn(values: Values): Rights {
  const role = values.choice('role', humanSchema.shape.role);
  const everything = role === 'admin' || values.checked('everything');
  return {
    role,
    reach: everything ? 'everything' : { teams: values.all('teams'), workers: values.all('workers') },
  };
}

/** A role, and the reach that goes with it. */
export function RightsFields({ of }: { of?: Rights }) {
  const reach = typeof of?.reach === 'object' ? of.reach : undefined;
  const [role, setRole] = useKept<string>('role', of?.role ?? 'operator');
  const [everything, setEverything] = useKept('everything', !reach);
  const teams = useTeams().data ?? [];
  const workers = new Set(useAgents().data?.flatMap(({ leads, agent_key }) => (leads ? [] : [agent_key])));
  const isAdmin = role === 'admin';
  return (
    <>
      <Select
        label="Role"
        name="role"
        value={role}
        onChange={({ target }) => setRole(target.value)}
        options={[
          ['viewer', 'Viewer: reads'],
          ['operator', 'Operator: also asks, steers and approves'],
          ['admin', 'Administrator: also changes the set-up'],
        ]}
      />
      <div className="field" data-field="reach">
        <Check
          label="Reaches the Manager and every team"
          name="everything"
          checked={everything || isAdmin}
          disabled={isAdmin}
          onChange={({ target }) => setEverything(target.checked)}
        />
        <ErrorAt name="reach" />
      </div>
      {!everything && !isAdmin && (
        <>
          <Checks
            label="Teams"
            name="teams"
            chosen={reach?.teams}
            options={teams.map(({ name }) => [name, name])}
          />
          <Checks
            label="Single agents"
            name="workers"
            chosen={reach?.workers}
            options={[...workers].map((name) => [name, name])}
          />
        </>
      )}
    </>
  );
}
