import { fixesAProject, keepsToTheRules } from './real-agent.suite';
import { CODEX } from './real-agents';

fixesAProject(CODEX);
keepsToTheRules(CODEX);
