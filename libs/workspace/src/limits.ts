import { workspaceSchema, type Team } from '@convoke/contracts';

type Settings = Team['workspace'];

/**
 * Earlier releases stored their defaults, 10 MB and 100 files, as if they had been chosen. What they stored has no
 * `max_step_mb`, and gets today's defaults in the place of those two.
 */
export function withCurrentDefaults(stored: Partial<Settings>): Settings {
  if (stored.max_step_mb !== undefined) return stored as Settings;
  const { scope, max_file_mb, max_files } = stored;
  return workspaceSchema.parse({
    scope,
    max_file_mb: max_file_mb === 10 ? undefined : max_file_mb,
    max_files: max_files === 100 ? undefined : max_files,
  });
}
