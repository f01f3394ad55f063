import { fixesAProject, keepsToTheRules } from './real-agent.suite';
import { OPENCODE } from './real-agents';

for (const api of ['openai-compatible', 'openai-responses', 'anthropic'] as const)
  fixesAProject({ ...OPENCODE, api });
keepsToTheRules(OPENCODE);
