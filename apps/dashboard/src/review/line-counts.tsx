import type { LineCounts } from '@convoke/contracts';

export const Lines = ({ of }: { of: LineCounts | null | undefined }) =>
  of && (
    <span className="line-counts">
      {of.added > 0 && <span className="added">+{of.added.toLocaleString('en')}</span>}{' '}
      {of.deleted > 0 && <span className="deleted">−{of.deleted.toLocaleString('en')}</span>}
    </span>
  );
