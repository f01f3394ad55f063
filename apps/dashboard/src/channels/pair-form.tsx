import { pairingRequestSchema } from '@convoke/contracts';
import { useId } from 'react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useKept } from '../ui/draft';
import { Form, Input, Select, type Values } from '../ui/form';

export function PairForm({ code, close }: { code: string; close: () => void }) {
  const [name, setName] = useKept('human', '');
  const humans = useAll('GET /v1/humans', 'humans').data ?? [];
  const known = humans.find((each) => each.name.toLowerCase() === name.trim().toLowerCase());
  const list = useId();
  const save = (values: Values) =>
    api.call('POST /v1/pairings/:code/approve', {
      code,
      body: {
        human: values.optional('human'),
        role: values.choice('role', pairingRequestSchema.unwrap().shape.role),
      },
    });
  return (
    <Form submit="Let them in" done="Paired." close={close} save={save}>
      <p>Anyone can choose any name, so check this code with the person whom you expect.</p>
      <Input
        label="Human"
        name="human"
        list={list}
        value={name}
        onChange={({ target }) => setName(target.value)}
        hint="Optional: the name of a new or existing human."
      />
      <datalist id={list}>
        {humans.map((each) => (
          <option key={each.name} value={each.name} />
        ))}
      </datalist>
      {known ? (
        <p className="notice">
          They get all that {known.name} may do, with the role {known.role}.
        </p>
      ) : (
        <Select
          label="Role"
          name="role"
          options={[
            ['operator', 'Operator'],
            ['viewer', 'Viewer'],
          ]}
          hint="A viewer cannot start or steer work. Either reaches only what this channel is bound to."
        />
      )}
    </Form>
  );
}
