import type { Inbox, InboxItem } from '@convoke/contracts';
import { Bell, BellOff, Inbox as InboxIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../api/gateway';
import { useCan } from '../api/resources';
import { ApprovalCard } from '../approvals/approval-card';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Form } from '../ui/form';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { notifying, switchNotifications } from './notifications';
import { RunItem } from './run-item';
import { useInbox } from './use-inbox';

function NotificationSwitch() {
  const on = notifying.use();
  return (
    <Action
      act={() => switchNotifications(!on)}
      done={`Notifications are ${on ? 'off' : 'on'} in this browser.`}
    >
      {on ? <BellOff /> : <Bell />} Turn {on ? 'off' : 'on'} notifications
    </Action>
  );
}

const DismissAll = ({ until }: { until: string }) => (
  <Opener title="Dismiss all">
    {(close) => (
      <Form
        submit="Dismiss"
        close={close}
        save={() => api.call('POST /v1/inbox/dismiss', { body: { until } })}
      >
        <p>
          Every run that has failed so far leaves your inbox. Each stays under Runs, and in other people's
          inboxes.
        </p>
      </Form>
    )}
  </Opener>
);

const Group = ({ title, items, action }: { title: string; items: InboxItem[]; action?: ReactNode }) =>
  items.length > 0 && (
    <section className="inbox-group" aria-label={title}>
      <div className="toolbar">
        <h2 className="eyebrow">
          {title} · {items.length}
        </h2>
        {action}
      </div>
      {items.map((item) =>
        'run' in item ? (
          <RunItem key={item.run.id} run={item.run} />
        ) : (
          <ApprovalCard key={item.id} approval={item.approval} request={item.request} />
        ),
      )}
    </section>
  );

function Groups({ items, more }: Inbox) {
  const of = (wanted: InboxItem['kind']) => items.filter(({ kind }) => kind === wanted);
  const [latest, another] = of('failed');
  return (
    <>
      <Group title="Approvals" items={of('approval')} />
      <Group title="Questions" items={of('question')} />
      <Group title="Runs that wait" items={of('waiting')} />
      <Group
        title="Failed runs"
        items={of('failed')}
        action={another && latest?.since && <DismissAll until={latest.since} />}
      />
      {more && <p className="muted">There is more. Older items come in as these leave.</p>}
    </>
  );
}

export function InboxPage() {
  const operator = useCan('operator');
  const empty = (
    <Empty icon={InboxIcon} title="Nothing needs you">
      {operator
        ? 'Approvals, questions, and runs that wait or have failed show here as they come.'
        : 'As a viewer you decide nothing, so nothing is put to you. Approvals and Runs show what others are asked.'}
    </Empty>
  );
  return (
    <Page title="Inbox" about="All that waits for you." actions={operator && <NotificationSwitch />}>
      <div className="inbox">
        <Loaded query={useInbox()}>
          {(inbox) => (inbox.items.length > 0 ? <Groups {...inbox} /> : empty)}
        </Loaded>
      </div>
    </Page>
  );
}
