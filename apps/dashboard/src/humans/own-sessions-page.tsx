import { Page } from '../ui/page';
import { Sessions } from './sessions';

export const OwnSessionsPage = () => (
  <Page title="Your sessions" about="Where you are signed in. End any that you do not know.">
    <Sessions />
  </Page>
);
