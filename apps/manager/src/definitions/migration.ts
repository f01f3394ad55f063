import { Bus } from '@convoke/bus';
import { ADMIN, SYSTEM } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { definitionsFor, readDefinitions, writeDefinitions } from '@convoke/domain/definitions';
import { Log } from '@convoke/platform';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';

/** Turns the team documents of format 1 into records, in one commit. Until then, readers work those out for themselves. */
@Injectable()
export class DefinitionMigration implements OnApplicationBootstrap {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    // The first edit migrates them too, so a full disk need not keep the service down.
    await this.migrate().catch((err: unknown) =>
      this.log.warn({ err }, 'The definitions stay in format 1 for now'),
    );
  }

  private async migrate(): Promise<void> {
    const { bus } = this;
    if ((await readDefinitions(bus)).stamp) return;
    await bus.transact(SYSTEM, async (change) => {
      const stored = await definitionsFor(bus, change);
      if (stored.stamp) return;
      writeDefinitions(change, stored, stored, stored.earlierHashes);
      const { length: teams } = stored.applied;
      if (teams > 0) audit(change, ADMIN.name, 'definitions.migrate', 'format 1', { teams });
    });
  }
}
