import type { RunView } from '@convoke/contracts';
import { lazy, Suspense } from 'react';
import { DraftScope } from '../ui/draft';

const Review = lazy(() => import('./review'));

/** Only someone who opens it loads the diff's library. */
export const ReviewTab = (props: { run: RunView }) => (
  <Suspense fallback={<p className="loading">Loading…</p>}>
    <DraftScope name="Review">
      <Review {...props} />
    </DraftScope>
  </Suspense>
);
