import { humanSchema, type Human } from '@convoke/contracts';
import { useState } from 'react';
import { api } from '../api/gateway';
import { useAgents, useTeams } from '../api/resources';
import { Check, Checks, Form, Input, Select, type Values } from '../ui/form';

export interface Issued {
  name: string;
  token: string;
}

interface Props {
  human?: Human;
  show: (issued: Issued) => void;
  close: () => void;
}

export function HumanForm({ human, show, close }: Props) {
  const reach = typeof human?.reach === 'object' ? human.reach : undefined;
  const [everything, setEverything] = useState(!reach);
  const teams = useTeams().data ?? [];
  const workers = new Set(useAgents().data?.flatMap(({ leads, agent_key }) => (leads ? [] : [agent_key])));
  async function save(values: Values): Promise<void> {
    const fields: Omit<Human, 'name'> = {
      role: values.choice('role', humanSchema.shape.role),
      reach: everything ? 'everything' : { teams: values.all('teams'), workers: values.all('workers') },
      identities: values.list('identities'),
    };
    if (human) await api.call('PATCH /v1/humans/:name', { name: human.name, body: fields });
    else show(await api.call('POST /v1/humans', { body: { name: values.text('name'), ...fields } }));
  }
  return (
    <Form save={save} close={close}>
      {!human && <Input label="Name" name="name" required maxLength={64} />}
      <Select
        label="Role"
        name="role"
        defaultValue={human?.role ?? 'operator'}
        options={[
          ['viewer', 'Viewer: reads'],
          ['operator', 'Operator: also asks, steers and approves'],
          ['admin', 'Administrator: also changes the set-up'],
        ]}
      />
      <Check
        label="Reaches the Manager and every team"
        checked={everything}
        onChange={({ target }) => setEverything(target.checked)}
      />
      {!everything && (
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
      <Input
        label="Chat identities"
        name="identities"
        defaultValue={human?.identities.join(', ')}
        placeholder="telegram:12345"
        hint="Who they are on each platform, with commas between."
      />
    </Form>
  );
}
