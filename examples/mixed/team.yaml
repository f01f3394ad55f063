name: mixed
description: A Convoke lead, with opencode as its coder and Codex as its reviewer.

agents:
  - name: lead
    role: lead
    goal: Give the work to coder, with the project's tests as its check and as protected, and with reviewer to review it.
    check: npm test
  - name: coder
    acp: opencode
    goal: Make the smallest change that mends the fault, and run the tests.
    allowed_tools: [run_command]
  - name: reviewer
    acp: codex
    goal: Read the change and try it. Reject work that nobody asked for.
    allowed_tools: [run_command]
    read_only: true

# You decide on every command but these.
approvals:
  - tool: run_command
    unless: {command: ['npm test*', 'cat *', 'ls*', 'git diff*', 'git status*']}

budget: {max_tokens: 1000000, max_duration: 30m}

# The script below stands in for a model, so that the example runs with no key. The agents are real, so it calls
# their own tools. `--model openai/gpt-5.5` replaces it.
models:
  default_model: demo/scripted
  providers:
    demo:
      kind: mock
      script:
        lead:
          - calls:
              - tool: delegate
                arguments:
                  agent: coder
                  task: Mend negative durations in duration.js.
                  check: npm test
                  protected: [test]
                  reviewer: reviewer
          - say: Negative durations are now parsed as negative. The tests pass, and the reviewer accepted the change.
        coder:
          - calls:
              - {tool: read, arguments: {filePath: /workspace/duration.js}}
          - say: The sign is never read.
            calls:
              - tool: edit
                arguments:
                  filePath: /workspace/duration.js
                  oldString: return total;
                  newString: "return text.startsWith('-') ? -total : total;"
          - calls:
              - {tool: bash, arguments: {command: npm test, description: Run the tests}}
          - say: parseDuration now negates the total after a minus sign. Both tests pass.
        reviewer:
          - calls:
              - {tool: shell_command, arguments: {command: cat duration.js}}
          - calls:
              - tool: shell_command
                arguments:
                  command: node -e "import('./duration.js').then((it) => console.log(it.parseDuration('-90s')))"
          - say: ACCEPT The change is one line, and -90s gives -90.
