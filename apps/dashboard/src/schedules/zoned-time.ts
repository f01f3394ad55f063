/** A time as the clocks of that zone show it, with the zone's name. */
export function zonedTime(iso: string, timeZone: string): string {
  const options = {
    weekday: 'short',
    year: 'numeric',
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
    timeZoneName: 'short',
  } as const;
  try {
    return new Date(iso).toLocaleString(undefined, { ...options, timeZone });
  } catch {
    // The server knows a zone that this browser does not.
    return new Date(iso).toLocaleString(undefined, options);
  }
}
