const LEAD_IN = /^[\s#>*_`[("']*(?:(?:verdict|decision|result|review)[\s*_:-]+)?(\p{L}+)/iu;
const ACCEPTS = ['accept', 'accepted', 'approve', 'approved'];
const REJECTS = ['reject', 'rejected', 'revise'];

/** A review is judged by its first word alone, so that "I cannot accept this" never passes. */
export function verdictOf(review: string): 'accept' | 'reject' | undefined {
  const word = LEAD_IN.exec(review.slice(0, 200))?.[1]?.toLowerCase() ?? '';
  if (ACCEPTS.includes(word)) return 'accept';
  return REJECTS.includes(word) ? 'reject' : undefined;
}
