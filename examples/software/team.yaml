name: software
description: Builds a feature across a backend and a frontend, tests it and reviews it.

agents:
  - name: lead
    role: lead
    goal: |
      Deliver the feature with evidence that it works. Create these tasks with create_task, then wait_for_teammates:
      1. backend drafts docs/api-contract.md.
      2. frontend and tester each confirm the contract, in separate tasks that depend on 1.
      3. Depending on both confirmations, in parallel: backend and frontend each mend their own half, with
         that half's test file as `check` and `protected: [test]`; tester writes acceptance tests in acceptance/.
      4. Depending on all of 3, tester runs everything, with `check: npm test` and `reviewer: reviewer`.
      Ask the human if the contract is disputed. Report the changed files, the test results and the risks.
  - name: backend
    role: backend developer
    goal: Own the API contract and backend/. Read the code and its tests first, make small edits, and run the backend's tests.
    allowed_tools: [run_command]
  - name: frontend
    role: frontend developer
    goal: Own frontend/, and follow the API contract. Read the code and its tests first, make small edits, and run the frontend's tests.
    allowed_tools: [run_command]
  - name: tester
    role: tester
    goal: Own acceptance/. Test the real halves together against the contract. Report a failure with the steps that show it; do not mend it.
    allowed_tools: [run_command]
  - name: reviewer
    role: reviewer
    goal: Read the code against the contract. Look for security faults, untested cases and work that nobody asked for.
    read_only: true

budget: {max_tokens: 1000000, max_delegations: 20, max_duration: 1h}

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
              - tool: create_task
                arguments:
                  title: Draft the API contract
                  description: Draft the API contract in docs/api-contract.md, from README.md and the tests.
                  assignee_name: backend
                  deliverables: [docs/api-contract.md]
              - tool: create_task
                arguments:
                  title: Confirm the contract for the form
                  assignee_name: frontend
                  dependencies: [Draft the API contract]
              - tool: create_task
                arguments:
                  title: Confirm the contract for testing
                  assignee_name: tester
                  dependencies: [Draft the API contract]
              - tool: create_task
                arguments:
                  title: Mend the backend
                  assignee_name: backend
                  dependencies: &confirmations [Confirm the contract for the form, Confirm the contract for testing]
                  check: node --test test/backend.test.js
                  protected: [test]
              - tool: create_task
                arguments:
                  title: Mend the frontend
                  assignee_name: frontend
                  dependencies: *confirmations
                  check: node --test test/frontend.test.js
                  protected: [test]
              - tool: create_task
                arguments:
                  title: Write the acceptance tests
                  assignee_name: tester
                  dependencies: *confirmations
                  deliverables: [acceptance/login.test.js]
              - tool: create_task
                arguments:
                  title: Run the integration tests
                  description: Run the integration tests with all the others, and write CHANGES.md.
                  assignee_name: tester
                  dependencies: [Mend the backend, Mend the frontend, Write the acceptance tests]
                  deliverables: [CHANGES.md]
                  check: npm test
                  protected: [test, acceptance, backend, frontend, package.json]
                  reviewer: reviewer
          - calls: [{tool: wait_for_teammates}]
          - say: |
              The login works. `npm test` passes all 12 tests, with those in test/ unchanged, and the reviewer accepted the work.

              - backend/app.js validates the login's fields, and no longer opens the profile without a token.
              - frontend/login.js sends `email`, waits for both fields, and reports a wrong password.
              - New: docs/api-contract.md, acceptance/login.test.js and CHANGES.md.

              Risks: tokens never expire, and nothing limits login attempts or the size of a request.

        "backend: draft the API contract":
          - calls:
              - {tool: read_file, arguments: {path: README.md}}
              - {tool: read_file, arguments: {path: test/backend.test.js}}
          - calls:
              - tool: write_file
                arguments:
                  path: docs/api-contract.md
                  content: |
                    # API contract

                    Bodies are JSON.

                    | Request | Case | Status | Body |
                    |---|---|---|---|
                    | `POST /api/login` with `{email, password}` | they match an account | 200 | `{token}` |
                    | | a field is missing, empty or not text | 400 | `{error: "missing_fields", fields}` |
                    | | wrong password or unknown account | 401 | `{error: "invalid_credentials"}` |
                    | `GET /api/profile` with `Authorization: Bearer <token>` | the token is from a login | 200 | `{email}` |
                    | | any other token, or none | 401 | `{error: "unauthorized"}` |
          - say: The contract is in docs/api-contract.md. It has three answers for the login and two for the profile.

        "frontend: confirm":
          - calls:
              - &read-contract {tool: read_file, arguments: {path: docs/api-contract.md}}
              - {tool: read_file, arguments: {path: frontend/login.js}}
          - say: Confirmed. The form sends `username` where the contract says `email`; that is the form's fault.

        "tester: confirm":
          - calls: [*read-contract]
          - say: Confirmed. Every case has a status and a body that a test can check.

        "backend: mend":
          - calls: [{tool: read_file, arguments: {path: backend/app.js}}]
          - calls:
              - tool: edit_file
                arguments:
                  path: backend/app.js
                  old: "// TODO: validate the fields."
                  new: |-
                    const fields = ['email', 'password'].filter((name) => typeof body[name] !== 'string' || !body[name]);
                        if (fields.length > 0) return [400, { error: 'missing_fields', fields }];
              - tool: edit_file
                arguments:
                  path: backend/app.js
                  old: "return [200, { email }];"
                  new: "return email ? [200, { email }] : [401, { error: 'unauthorized' }];"
          - calls: [{tool: run_command, arguments: {command: node --test test/backend.test.js}}]
          - say: The login validates its fields, and the profile needs a token. The 4 backend tests pass.

        "frontend: mend":
          - calls: [{tool: read_file, arguments: {path: frontend/login.js}}]
          - calls:
              - {tool: edit_file, arguments: {path: frontend/login.js, old: "!email && !password", new: "!email || !password"}}
              - {tool: edit_file, arguments: {path: frontend/login.js, old: "username: email", new: email}}
              - tool: edit_file
                arguments:
                  path: frontend/login.js
                  old: "// TODO: tell a wrong password from a server that is down."
                  new: "if (response?.status === 401) return { message: 'Wrong email or password.' };"
          - calls: [{tool: run_command, arguments: {command: node --test test/frontend.test.js}}]
          - say: The form waits for both fields, sends `email` and reports a wrong password. The 4 frontend tests pass.

        "tester: acceptance":
          - calls:
              - tool: write_file
                arguments:
                  path: acceptance/login.test.js
                  content: |
                    import assert from 'node:assert/strict';
                    import { once } from 'node:events';
                    import { test } from 'node:test';
                    import { createApp } from '../backend/app.js';
                    import { submitLogin } from '../frontend/login.js';

                    const account = { email: 'demo@example.com', password: 'sample-password' };

                    async function start(t) {
                      const app = createApp().listen(0, '127.0.0.1');
                      t.after(() => app.close());
                      await once(app, 'listening');
                      return (path, options) => fetch(`http://127.0.0.1:${app.address().port}${path}`, options);
                    }

                    test('a login through the form opens the profile', async (t) => {
                      const send = await start(t);
                      const { token } = await submitLogin(account, send);
                      const profile = await send('/api/profile', { headers: { Authorization: `Bearer ${token}` } });
                      assert.deepEqual(await profile.json(), { email: account.email });
                    });

                    test('a wrong password reaches the user as a message', async (t) => {
                      const result = await submitLogin({ ...account, password: 'wrong' }, await start(t));
                      assert.deepEqual(result, { message: 'Wrong email or password.' });
                    });

                    test('both halves refuse a missing field', async (t) => {
                      const send = await start(t);
                      const partial = { email: account.email };
                      assert.deepEqual(await submitLogin(partial, send), { message: 'Enter your email and password.' });
                      assert.equal((await send('/api/login', { method: 'POST', body: JSON.stringify(partial) })).status, 400);
                    });

                    test('the profile refuses a visitor with no token', async (t) => {
                      const send = await start(t);
                      assert.equal((await send('/api/profile')).status, 401);
                    });
          - say: acceptance/login.test.js has 4 cases that run the form against the real server. I have not run them yet.

        "tester: integration":
          - calls: [{tool: run_command, arguments: {command: npm test}}]
          - calls:
              - tool: write_file
                arguments:
                  path: CHANGES.md
                  content: |
                    # Changes

                    - backend/app.js: a login with missing fields gets 400; the profile gets 401 without a valid token.
                    - frontend/login.js: sends `email`, not `username`; waits for both fields; reports a wrong password.
                    - New: docs/api-contract.md and acceptance/login.test.js.

                    `npm start` serves the form. `npm test` passes 12 tests: 4 backend, 4 frontend and 4 acceptance.

                    ## Limits and risks

                    - Sessions live in memory, never expire, and cannot be ended.
                    - Nothing limits login attempts or the size of a request.
                    - No test opens index.html in a browser.
          - say: All 12 tests pass. CHANGES.md has the summary.

        reviewer:
          - calls:
              - *read-contract
              - {tool: read_file, arguments: {path: backend/app.js}}
              - {tool: read_file, arguments: {path: frontend/login.js}}
              - {tool: read_file, arguments: {path: CHANGES.md}}
          - say: ACCEPT. Both halves follow the contract. Tokens never expire and attempts are unlimited, as CHANGES.md says.
