import type { Approval } from '@convoke/contracts';
import { ShieldCheck } from 'lucide-react';
import { usePages } from '../api/queries';
import { Loaded } from '../ui/loaded';
import { Empty, Page, Tabs } from '../ui/page';
import { usePendingApprovals } from '../api/resources';
import { ApprovalCard } from './approval-card';

const cards = (approvals: Approval[]) =>
  approvals.map((approval) => <ApprovalCard key={approval.id} approval={approval} request="Open the run" />);

/** The oldest come first, so that a new one never slides under the pointer in place of the one that was read. */
const Waiting = () => (
  <Loaded
    query={usePendingApprovals()}
    empty={
      <Empty icon={ShieldCheck} title="Nothing is waiting for you">
        When an agent needs permission or has a question, it shows here with exactly what would happen.
      </Empty>
    }
  >
    {(approvals) => cards(approvals.toReversed())}
  </Loaded>
);

const History = () => (
  <Loaded
    query={usePages('GET /v1/approvals', 'approvals')}
    empty={
      <Empty icon={ShieldCheck} title="No approvals yet">
        A team's <code>approvals</code> rules say which calls need one.
      </Empty>
    }
  >
    {cards}
  </Loaded>
);

export const ApprovalsPage = ({ tab }: { tab?: string }) => (
  <Page title="Approvals" about="What you approve is exactly what runs.">
    <Tabs
      base="/approvals"
      current={tab}
      tabs={[
        ['', 'Waiting'],
        ['all', 'History'],
      ]}
    />
    <div className="reading">{tab === 'all' ? <History /> : <Waiting />}</div>
  </Page>
);
