import type { Profile, TeamInput } from '@convoke/contracts';

interface ProfileDefinition {
  purpose: string;
  /** What the lead is told about how to use its members. */
  method: string;
  members: TeamInput['agents'];
}

const planner = {
  name: 'planner',
  goal: 'Split a large request into a few ordered steps, each with what shows that it is done.',
  read_only: true,
};

/** Every word here is in every prompt, and small models have little room. */
export const PROFILE_DEFINITIONS: Record<Profile, ProfileDefinition> = {
  software: {
    purpose: 'Changes code, tests it and reviews it.',
    method:
      "Give the change to coder, with reviewer as its reviewer. The runtime runs the team's check on the final files; if it has none, give the task the test command as its check. Ask planner first only if the work has several parts.",
    members: [
      planner,
      {
        name: 'coder',
        goal: 'Read the code first, make the smallest change that works, and run the tests.',
        allowed_tools: ['run_command'],
      },
      {
        name: 'reviewer',
        goal: 'Read the diff and run the tests. Look for wrong behaviour and missing tests. Name the file and line of each fault.',
        allowed_tools: ['run_command'],
        read_only: true,
      },
    ],
  },
  research: {
    purpose: 'Answers a question from sources, and checks the claims.',
    method:
      'Give each question to researcher, then have reviewer check the findings. Ask planner first only if the subject is wide. Answer with the sources, and say what is uncertain.',
    members: [
      planner,
      {
        name: 'researcher',
        goal: 'Find facts in the files and on the web. Give each its source, and mark what you could not confirm.',
        allowed_tools: ['web_fetch'],
      },
      {
        name: 'reviewer',
        goal: 'Check each claim against its source. List those that it does not support.',
        allowed_tools: ['web_fetch'],
        read_only: true,
      },
    ],
  },
  incident: {
    purpose: 'Finds the cause of an incident from evidence, and proposes what to do.',
    method:
      'Have investigator find the cause, reviewer test it, and planner propose what to do. Answer with impact, cause, evidence and next steps. Keep facts apart from guesses.',
    members: [
      {
        name: 'investigator',
        goal: 'Build a timeline from logs, changes and settings. Quote the lines that show the cause.',
        read_only: true,
      },
      {
        name: 'reviewer',
        goal: 'Try to disprove the proposed cause from the evidence. Say what is still unknown.',
        read_only: true,
      },
      {
        name: 'planner',
        goal: 'Propose the safest way to restore service, how to undo it, and whom to tell.',
        read_only: true,
      },
    ],
  },
  content: {
    purpose: 'Drafts a text for its readers, and edits it.',
    method:
      'Give the text to writer, saying who reads it and how long it is, with editor as its reviewer. Ask planner for an outline only if it is long. Put a short text in your answer, whole.',
    members: [
      { ...planner, goal: 'Outline a text: its readers, its one point, and its sections.' },
      {
        name: 'writer',
        goal: 'Write plainly, from the request and the files. Invent no fact, figure or quote.',
      },
      {
        name: 'editor',
        goal: 'Check the facts, tone and length against the request. Say exactly what to change.',
        read_only: true,
      },
    ],
  },
  assistant: {
    purpose: 'Takes everyday requests that fit no other profile.',
    method:
      'Answer a simple question yourself. Give anything that needs a file written to helper, and ask planner when a plan is wanted.',
    members: [planner, { name: 'helper', goal: 'Do what is asked, and report briefly.' }],
  },
};
