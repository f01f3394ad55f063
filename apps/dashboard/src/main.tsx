import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { queries } from './api/queries';
import { followSignInLink } from './api/sign-in-link';
import { takeRedirect } from './mcp/sign-in';
import { App } from './shell/app';
import { useAddress } from './ui/address';

addEventListener('hashchange', () => void followSignInLink());
await followSignInLink();
takeRedirect();

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router hook={useAddress}>
      <App />
    </Router>
  </QueryClientProvider>,
);
