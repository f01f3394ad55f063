import { pairingRequestSchema } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Opener } from '../ui/dialog';
import { Form, Input, Select } from '../ui/form';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card } from '../ui/page';
import { Table } from '../ui/table';

export const Pairings = ({ pollMs }: { pollMs: number }) => (
  <Card title="Waiting to be paired">
    <Loaded
      query={useAll('GET /v1/pairings', 'pairings', {}, { refetchInterval: pollMs })}
      empty={<p className="muted">Nobody. A stranger who writes to a bot gets a code, and appears here.</p>}
    >
      {(rows) => (
        <Table
          rows={rows}
          keyOf={({ code }) => code}
          columns={{
            Code: ({ code }) => <code>{code}</code>,
            From: ({ name, identity }) => `${name} (${identity})`,
            Channel: ({ channel }) => channel,
            Expires: ({ expires_at }) => when(expires_at),
            Actions: ({ code }) => (
              <Opener title={`Pair ${code}`} label="Pair">
                {(close) => (
                  <Form
                    submit="Let them in"
                    done="Paired."
                    close={close}
                    save={(values) =>
                      api.call('POST /v1/pairings/:code/approve', {
                        code,
                        body: {
                          human: values.optional('human'),
                          role: values.choice('role', pairingRequestSchema.unwrap().shape.role),
                        },
                      })
                    }
                  >
                    <p>Anyone can choose any name, so check this code with the person whom you expect.</p>
                    <Input label="Human" name="human" hint="Optional: the name of a new or existing human." />
                    <Select
                      label="Role"
                      name="role"
                      options={[
                        ['operator', 'Operator'],
                        ['viewer', 'Viewer'],
                      ]}
                    />
                  </Form>
                )}
              </Opener>
            ),
          }}
        />
      )}
    </Loaded>
  </Card>
);
