import type { ReactNode } from 'react';
import { Opener } from '../ui/dialog';
import { Page, Tabs } from '../ui/page';
import { NewHumanForm } from './human-form';
import { IssuedDialog } from './issued';
import { Paired } from './paired';
import { People } from './people';
import { Sessions } from './sessions';
import { SingleSignOn } from './single-sign-on';
import { Tokens } from './tokens';

const PEOPLE = ['', 'People', <People />] as const;
const TABS: (readonly [tab: string, label: string, content: ReactNode])[] = [
  PEOPLE,
  ['sessions', 'Sessions', <Sessions all />],
  ['tokens', 'Tokens', <Tokens />],
  ['pairings', 'Pairings', <Paired />],
  ['single-sign-on', 'Single sign-on', <SingleSignOn />],
];

export function HumansPage({ tab }: { tab?: string }) {
  const [current, , content] = TABS.find(([each]) => each === tab) ?? PEOPLE;
  return (
    <Page
      title="Humans"
      about="Who may see, ask and decide."
      actions={
        <Opener title="Add human" className="primary">
          {(close) => <NewHumanForm close={close} />}
        </Opener>
      }
    >
      <Tabs base="/humans" current={current} tabs={TABS.map(([each, label]) => [each, label])} />
      {content}
      <IssuedDialog />
    </Page>
  );
}
