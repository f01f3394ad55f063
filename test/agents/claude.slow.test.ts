import { takesHardCases } from './hard-cases.suite';
import { fixesAProject, keepsToTheRules } from './real-agent.suite';
import { CLAUDE } from './real-agents';

fixesAProject(CLAUDE);
keepsToTheRules(CLAUDE);
takesHardCases(CLAUDE);
