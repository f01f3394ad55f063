import { lazy, Suspense } from 'react';

const TextDiff = lazy(() => import('./text-diff'));

/** What differs between two texts. Its libraries are loaded when one is first shown. */
export const DiffView = (props: { before: string; after: string }) => (
  <Suspense fallback={<p className="loading">Loading…</p>}>
    <TextDiff {...props} />
  </Suspense>
);
