import { fixesAProject, keepsToTheRules } from './real-agent.suite';
import { CODEX, CODEX_ON_OTHER_MODEL } from './real-agents';

fixesAProject(CODEX);
fixesAProject(CODEX_ON_OTHER_MODEL);
keepsToTheRules(CODEX);
