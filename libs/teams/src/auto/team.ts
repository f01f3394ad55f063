import { AUTO_TEAM, teamSchema, type Profile, type Team } from '@convoke/contracts';
import { PROFILE_DEFINITIONS } from './profiles';

/** Every profile has the same name and lead, so a conversation keeps its history, files and memory when the profile changes. */
export function teamOfProfile(profile: Profile): Team {
  const { purpose, method, members } = PROFILE_DEFINITIONS[profile];
  return teamSchema.parse({
    name: AUTO_TEAM,
    description: purpose,
    agents: [{ name: 'lead', role: 'lead', goal: method }, ...members],
    memory: { enabled: true },
  });
}
