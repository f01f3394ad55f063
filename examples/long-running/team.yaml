name: portal
description: Takes the developer portal from requirements to release, one confirmed stage at a time.

agents:
  - name: lead
    role: lead
    goal: |
      Open each stage with a plan, and delegate its work with deliverables. Give the tester's runs a `check`.
      Close each stage with what was made, the evidence, the risks and what the next stage needs.
      Have decisions written in docs/, so that the work can go on from the files alone. Only backend runs the release command.
  - name: frontend
    role: frontend developer
    goal: Own frontend/. Build accessible pages to docs/design.md, and escape all data that goes into them.
  - name: backend
    role: backend developer
    goal: Own backend/, the design and the release. A human approves each command that you run, so run only the release.
    allowed_tools: [run_command]
  - name: tester
    role: tester
    goal: Own the requirements and test/. Make every requirement testable, test the parts together, and report what fails. Never release.
    allowed_tools: [run_command]

stages:
  - {name: requirements, agents: [tester]}
  - {name: design, agents: [backend, frontend]}
  - {name: implementation, agents: [backend, frontend]}
  - {name: integration testing, agents: [tester]}
  - {name: release preparation, agents: [backend]}

# A rule matches a tool and an agent, not a command's text: every command of backend's waits for a human.
# For a real deployment, grant the tool that deploys to one agent, and name that tool here.
approvals:
  - {tool: run_command, agents: [backend]}

# Later runs of the team are told what earlier ones were asked and how they ended.
memory: {scope: team}

budget: {max_tokens: 2000000, max_delegations: 40, max_duration: 4h}

# The script below stands in for a model, so that the example runs with no key.
# `--model provider/model` replaces it.
models:
  default_model: demo/scripted
  providers:
    demo:
      kind: mock
      script:
        lead:
          - calls:
              - tool: submit_plan
                arguments:
                  plan: |
                    The tester turns brief.md into docs/requirements.md. No code is written yet.
                    In later stages backend designs, backend and frontend build, the tester tests, and backend releases.
          - calls:
              - {tool: delegate, arguments: {agent: tester, task: Write docs/requirements.md from brief.md., deliverables: [docs/requirements.md]}}
          - calls: [{tool: finish_stage, arguments: {summary: "docs/requirements.md has four testable requirements. Risk: an internal API could be shown. Design needs the shape of the data."}}]

          - calls: [{tool: submit_plan, arguments: {plan: "backend writes docs/design.md, and frontend reviews it."}}]
          - calls:
              - {tool: delegate, arguments: {agent: backend, task: Write docs/design.md from docs/requirements.md., deliverables: [docs/design.md], reviewer: frontend}}
          - calls: [{tool: finish_stage, arguments: {summary: "frontend accepted docs/design.md. Risk: an API with an unknown status is hidden. The two halves can now be built apart."}}]

          - calls: [{tool: submit_plan, arguments: {plan: "backend builds the catalog while frontend builds the page."}}]
          - calls:
              - {tool: delegate, arguments: {agent: backend, task: Build the catalog to docs/design.md., deliverables: [backend/catalog.mjs]}}
              - {tool: delegate, arguments: {agent: frontend, task: Build the page to docs/design.md., deliverables: [frontend/home.mjs]}}
          - calls: [{tool: finish_stage, arguments: {summary: "backend/catalog.mjs and frontend/home.mjs are written. Risk: neither has been run. Testing needs both."}}]

          - calls: [{tool: submit_plan, arguments: {plan: "The tester tests both halves together against the four requirements."}}]
          - calls:
              - tool: delegate
                arguments:
                  agent: tester
                  task: Test both halves together in test/home.test.mjs.
                  check: node --test test/home.test.mjs
                  protected: [backend, frontend]
          - calls: [{tool: finish_stage, arguments: {summary: "Four tests pass, one for each requirement. Risk: no browser has shown the page. The release needs your approval."}}]

          - calls: [{tool: submit_plan, arguments: {plan: "backend writes docs/release.md, then asks you before it runs `node release.mjs`."}}]
          - calls:
              - {tool: delegate, arguments: {agent: backend, task: Prepare the release and run it once approved., deliverables: [docs/release.md, public/index.html]}}
          - calls: [{tool: finish_stage, arguments: {summary: "public/index.html is released. docs/release.md says how to undo that."}}]
          - say: |
              All five stages are done. public/index.html lists Invoices, marked as deprecated, and Payments; the internal Ledger is left out.
              Four tests pass, but no browser has shown the page. The requirements, design and release notes are in docs/.

        "tester: requirements":
          - calls: [{tool: read_file, arguments: {path: brief.md}}]
          - calls:
              - tool: write_file
                arguments:
                  path: docs/requirements.md
                  content: |
                    # Requirements

                    - R1: APIs are listed by name, each with a link to its documentation.
                    - R2: A deprecated API is marked.
                    - R3: An internal API is left out.
                    - R4: Text from apis.json cannot add markup to the page.
          - say: docs/requirements.md has three requirements from the brief, and one that I added on escaping.

        "backend: write docs/design.md":
          - calls:
              - {tool: read_file, arguments: {path: docs/requirements.md}}
              - {tool: read_file, arguments: {path: apis.json}}
          - calls:
              - tool: write_file
                arguments:
                  path: docs/design.md
                  content: |
                    # Design

                    An API is `{name, docs, status}`.

                    - `listApis(apis)` in backend/catalog.mjs keeps the stable and deprecated APIs, sorted by name (R1, R3).
                    - `renderHome(apis)` in frontend/home.mjs returns the page, with links and marks, escaped (R1, R2, R4).
          - say: docs/design.md gives each half one function.

        "frontend: review the work":
          - calls: &read-design [{tool: read_file, arguments: {path: docs/design.md}}]
          - say: ACCEPT. The page needs only the name, the link and the status.

        "backend: build":
          - calls: *read-design
          - calls:
              - tool: write_file
                arguments:
                  path: backend/catalog.mjs
                  content: |
                    const PUBLIC = ['stable', 'deprecated'];

                    export const listApis = (apis) =>
                      apis.filter(({ status }) => PUBLIC.includes(status)).sort((a, b) => a.name.localeCompare(b.name));
          - say: backend/catalog.mjs is written, and not yet run.

        "frontend: build":
          - calls: *read-design
          - calls:
              - tool: write_file
                arguments:
                  path: frontend/home.mjs
                  content: |
                    const escape = (text) => text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

                    const item = ({ name, docs, status }) =>
                      `<li><a href="${escape(docs)}">${escape(name)}</a>${status === 'deprecated' ? ' (deprecated)' : ''}</li>`;

                    export const renderHome = (apis) =>
                      `<!doctype html>\n<html lang="en"><title>APIs</title><h1>APIs</h1><ul>${apis.map(item).join('')}</ul></html>\n`;
          - say: frontend/home.mjs is written, and not yet run.

        "tester: test both halves":
          - calls:
              - tool: write_file
                arguments:
                  path: test/home.test.mjs
                  content: |
                    import assert from 'node:assert/strict';
                    import { readFileSync } from 'node:fs';
                    import { test } from 'node:test';
                    import { listApis } from '../backend/catalog.mjs';
                    import { renderHome } from '../frontend/home.mjs';

                    const page = renderHome(listApis(JSON.parse(readFileSync('apis.json', 'utf8'))));

                    test('R1: sorted and linked', () => assert.match(page, /"\/docs\/invoices".*"\/docs\/payments"/));
                    test('R2: deprecated is marked', () => assert.match(page, /Invoices<\/a> \(deprecated\)/));
                    test('R3: internal is left out', () => assert.doesNotMatch(page, /Ledger/));
                    test('R4: text is escaped', () => assert.doesNotMatch(renderHome([{ name: '<b>', docs: '/' }]), /<b>/));
          - calls: [{tool: run_command, arguments: {command: node --test test/home.test.mjs}}]
          - say: All four tests pass.

        "backend: prepare the release":
          - calls:
              - tool: write_file
                arguments:
                  path: docs/release.md
                  content: |
                    # Release

                    With approval, run `node release.mjs`. It writes public/index.html; delete that file to undo it. No data is migrated.
          - calls: [{tool: run_command, arguments: {command: node release.mjs}}]
          - say: Released public/index.html with 2 APIs.
