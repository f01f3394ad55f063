import type { HealthCheck } from '@convoke/contracts';
import { useCan } from '../api/resources';
import { Page } from '../ui/page';
import { Checks } from './checks';
import { SetAside } from './set-aside';
import { Summary } from './summary';
import { POLL_MS, useHealth } from './use-health';

const SECTIONS: { title: string; kinds: HealthCheck['kind'][] }[] = [
  { title: 'Storage', kinds: ['redis', 'file_store', 'backup'] },
  { title: 'Services', kinds: ['service', 'replica', 'sandbox'] },
  { title: 'Providers', kinds: ['provider'] },
  { title: 'Channels', kinds: ['channel'] },
  { title: 'Schedules', kinds: ['schedule'] },
  { title: 'Queues', kinds: ['queue', 'set_aside'] },
];

export function HealthPage() {
  const admin = useCan('admin');
  const health = useHealth();
  const { report } = health;
  const hasSetAside = report?.checks.some(({ kind, state }) => kind === 'set_aside' && state !== 'ok');
  return (
    <Page
      title="Health"
      about="What each part answered, and how long ago. A provider is known by its last call."
    >
      <Summary {...health} />
      {admin && hasSetAside && <SetAside pollMs={POLL_MS} />}
      {report &&
        SECTIONS.map(({ title, kinds }) => (
          <Checks
            key={title}
            title={title}
            checks={report.checks.filter(({ kind }) => kinds.includes(kind))}
            {...health}
          />
        ))}
    </Page>
  );
}
