import { store } from './store';

/** How the feed stands, which is the page's best guess at whether the gateway is there. */
export const connection = store<'connecting' | 'live' | 'broken'>('connecting');
