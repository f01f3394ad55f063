import { Bus } from '@convoke/bus';
import { SYSTEM } from '@convoke/contracts';
import { teamDefinition, teamDefinitions } from '@convoke/domain/definitions';
import { Log } from '@convoke/platform';
import { withCurrentDefaults } from '@convoke/workspace';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';

/** Takes an earlier release's default limits out of the stored teams, before an edit can make them look chosen. */
@Injectable()
export class StoredLimits implements OnApplicationBootstrap {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    // Runs apply the same rule to their own definitions, so a failure here must not keep the service down.
    await this.upgrade().catch((err: unknown) =>
      this.log.warn({ err }, 'Stored teams keep their old limits for now'),
    );
  }

  private async upgrade(): Promise<void> {
    for (const { name, workspace } of await this.bus.read.all(teamDefinitions, SYSTEM)) {
      if (withCurrentDefaults(workspace) === workspace) continue;
      await this.bus.transact(SYSTEM, async (change) => {
        const team = await change.get(teamDefinition(name));
        if (team)
          change.put(teamDefinition(name), { ...team, workspace: withCurrentDefaults(team.workspace) });
      });
    }
  }
}
