import type { Principal } from '@convoke/contracts';
import { useEffect, useRef } from 'react';
import { useLocation } from 'wouter';
import { connection } from '../api/connection';
import { openFeed } from '../api/feed';
import { useOne } from '../api/queries';
import { token } from '../api/token';
import { WhyNoAnswer } from '../health/why-no-answer';
import { NoReach } from '../humans/no-reach';
import { DraftScope } from '../ui/draft';
import { Loaded } from '../ui/loaded';
import { refuseStrayClicks } from '../ui/stray-clicks';
import { Toasts } from '../ui/toasts';
import { CrashGuard } from './crash-guard';
import { Routes } from './routes';
import { Sidebar } from './sidebar';
import { SignIn } from './sign-in';

function Shell({ me }: { me: Principal }) {
  const main = useRef<HTMLElement>(null);
  const [location] = useLocation();
  const section = location.split('/')[1];
  const broken = connection.use() === 'broken';
  // Newer browsers return a promise from this, which React would take for a clean-up.
  useEffect(() => void main.current?.scrollTo(0, 0), [section]);
  return (
    <div className="shell">
      <button className="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <Sidebar me={me} />
      <main ref={main} tabIndex={0}>
        {broken && (
          <p className="notice warn offline" role="status">
            The connection to Convoke is lost, so what you see may be out of date. Reconnecting…
          </p>
        )}
        <NoReach me={me} />
        <CrashGuard key={section}>
          <DraftScope name={`${me.name} ${location.split('?')[0]}`}>
            <Routes />
          </DraftScope>
        </CrashGuard>
      </main>
      <Toasts />
    </div>
  );
}

function SignedIn({ token: held }: { token: string }) {
  const me = useOne('GET /v1/me');
  useEffect(() => openFeed(held), [held]);
  useEffect(refuseStrayClicks, []);
  return me.data ? (
    <Shell me={me.data} />
  ) : (
    <main className="door">
      <Loaded query={me}>{() => null}</Loaded>
      <WhyNoAnswer />
    </main>
  );
}

export function App() {
  const current = token.use();
  return current ? <SignedIn key={current} token={current} /> : <SignIn />;
}
