import type { Team } from '@convoke/contracts';
import { stringify } from 'yaml';
import { withoutDefaults } from './without-defaults';

/** A team file that reads back as this team. */
export const teamFileOf = (team: Team): string => stringify(withoutDefaults(team), { lineWidth: 100 });
