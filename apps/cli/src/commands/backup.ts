import type { Command } from 'commander';

const PLACE = 'a folder, or s3://BUCKET/PREFIX';

/** These load the stores' clients, which no other command needs at its start. */
export function addBackup(program: Command): void {
  program
    .command('backup')
    .description('copy Redis and the files, while Convoke runs or not')
    .argument('<place>', PLACE)
    .option('--no-files', 'copy Redis alone')
    .action(async (place: string, { files }: { files: boolean }) => {
      const [{ withInstallation }, { backUp }] = await Promise.all([
        import('../backup/stores'),
        import('../backup/backup'),
      ]);
      await withInstallation((settings) => backUp(settings, place, files));
    });
  program
    .command('restore')
    .description('fill a new installation from a backup, before its services start')
    .argument('<place>', PLACE)
    .action(async (place: string) => {
      const [{ withInstallation }, { restore }] = await Promise.all([
        import('../backup/stores'),
        import('../backup/restore'),
      ]);
      await withInstallation((settings) => restore(settings, place));
    });
}
