import { useCan, useSystem } from '../api/resources';
import { ModelForm } from '../model/model-form';
import { Opener } from '../ui/dialog';
import { bytes } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card, Page } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { SetAside } from './set-aside';

const POLL_MS = 3000;

export function HealthPage() {
  const admin = useCan('admin');
  return (
    <Page title="Health" about="Convoke's services, and the work that waits for each.">
      <Loaded query={useSystem(POLL_MS)}>
        {({ model, services, redis }) => (
          <>
            <div className="pair">
              <Card
                title="Default model"
                actions={
                  admin && (
                    <Opener title={model ? 'Change model' : 'Connect a model'}>
                      {(close) => <ModelForm close={close} />}
                    </Opener>
                  )
                }
              >
                <p>{model ?? 'None is connected.'}</p>
              </Card>
              <Card title="Redis memory">
                <p>
                  {bytes(redis.used_bytes)} used
                  {redis.max_bytes ? ` of ${bytes(redis.max_bytes)}` : ', with no limit'}
                </p>
              </Card>
            </div>
            <Table
              rows={services}
              keyOf={({ name }) => name}
              columns={{
                Service: ({ name }) => <strong>{name}</strong>,
                Status: ({ replicas }) => <Status of={replicas > 0 ? 'up' : 'down'} />,
                Replicas: ({ replicas }) => replicas,
                'Events waiting': ({ events_waiting }) => events_waiting,
                'Turns waiting': ({ turns_waiting }) => turns_waiting,
              }}
            />
          </>
        )}
      </Loaded>
      {admin && <SetAside pollMs={POLL_MS} />}
    </Page>
  );
}
