const GRAM = 3;
/** The share of `old` that some lines must hold, to be worth showing. */
const MIN_LIKENESS = 0.4;

function* gramsOf(line: string): Iterable<string> {
  const text = line.trim().toLowerCase();
  if (text.length < GRAM && text) yield text;
  for (let at = 0; at + GRAM <= text.length; at++) yield text.slice(at, at + GRAM);
}

/**
 * The index from which as many lines as `old` has are most like it: they hold most of its three-letter pieces, and
 * then fewest others. That takes one pass, where an edit distance would take one for each line of `old`.
 */
export function nearestLine(lines: string[], old: string[]): number | undefined {
  const wanted = new Set(old.flatMap((line) => [...gramsOf(line)]));
  const inWindow = new Map<string, number>();
  let others = 0;
  const tally = (line: string, step: 1 | -1) => {
    for (const gram of gramsOf(line)) {
      if (!wanted.has(gram)) others += step;
      else if (step < 0 && inWindow.get(gram) === 1) inWindow.delete(gram);
      else inWindow.set(gram, (inWindow.get(gram) ?? 0) + step);
    }
  };
  let best = { first: 0, shared: 0, others: Infinity };
  for (const [last, line] of lines.entries()) {
    tally(line, 1);
    tally(lines[last - old.length] ?? '', -1);
    const shared = inWindow.size;
    if (shared > best.shared || (shared === best.shared && others < best.others))
      best = { first: Math.max(0, last - old.length + 1), shared, others };
  }
  return best.shared > 0 && best.shared >= MIN_LIKENESS * wanted.size ? best.first : undefined;
}
