name: incident
description: Investigates an incident from supplied evidence, and proposes a response without carrying it out.

# Every worker is read-only and nobody is granted a command, so the team can change neither the evidence nor a system.
agents:
  - name: lead
    role: lead
    goal: |
      Delegate to the three analysts in one reply, so that they work in parallel and none sees another's theory.
      Then have the verifier compare their results, which are in tasks/.
      Answer under these headings: Timeline, Root-cause candidates, Response order, Rollback conditions,
      Operations awaiting approval, Missing data. Keep cause apart from coincidence, and quote no secret.
  - name: log-analyst
    role: log analyst
    goal: From the logs alone, find when the errors began, whom they hit and what they have in common. Cite files and times.
    read_only: true
  - name: config-analyst
    role: configuration analyst
    goal: Compare the current configuration with the last good one. For each difference, say whether it could cause the symptom, and how.
    read_only: true
  - name: change-analyst
    role: change analyst
    goal: List the recent changes with their times, their possible side effects and how each can be undone.
    read_only: true
  - name: verifier
    role: verifier
    goal: Weigh the analysts' theories against the evidence, for and against. Order the tests with read-only ones first, and say when to roll back.
    read_only: true

budget: {max_tokens: 500000, max_delegations: 10, max_duration: 30m}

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
              - {tool: delegate, arguments: {agent: log-analyst, task: Find the pattern of the 502s in incident-2026-08-06/logs.}}
              - {tool: delegate, arguments: {agent: config-analyst, task: Find what could cause 502s in incident-2026-08-06/config.}}
              - {tool: delegate, arguments: {agent: change-analyst, task: Find what could cause 502s in incident-2026-08-06/changes.}}
          - calls:
              - {tool: delegate, arguments: {agent: verifier, task: Weigh the three analyses in tasks/ and plan the safest way to test them.}}
          - say: |
              The likely cause is that release 3.8.0 closes idle connections after 5s, while the proxy reuses them for 60s. This is not yet tested, and nothing was changed.

              ## Timeline
              - 09:02 UTC: CHG-2041 cuts the database pool from 40 to 20.
              - 09:14 to 09:16: CHG-2042 rolls out 3.8.0.
              - 09:18:21: the first 502. Others follow at 09:26:14, 09:44:09 and 09:52:40, all on POST /checkout, on both instances.

              ## Root-cause candidates
              1. Keep-alive mismatch from CHG-2042 (high confidence). For: all four 502s reused a connection that had been idle for 5.0s; before the release, such requests succeeded. Against: nothing, but no capture shows who closed. Test: step 2.
              2. The smaller pool from CHG-2041 (low confidence). For: one 620ms wait at 09:40:31. Against: that request succeeded, and the 502s failed within 2ms. Test: step 1.

              ## Response order
              1. Compare pool waits and idle times with the 502s over the whole day. Read-only.
              2. In staging, reuse connections at 5s of idleness, with keep-alive at 5s and then at 65s.
              3. Set the app's keep-alive to 65s on app-1, watch for 30 minutes, then do app-2. The risk is one restart each.

              ## Rollback conditions
              Undo step 3 if latency or errors rise. Deploy 3.7.2 if 502s go on for 30 minutes after it; that withdraws gift messages.

              ## Operations awaiting approval
              - The keep-alive change and its restarts.
              - The rollback to 3.7.2, if its condition is met.

              ## Missing data
              The log has only 16 requests, too few for an error rate. There are no pool metrics and no packet capture.

        log-analyst:
          - calls:
              - {tool: read_file, arguments: {path: incident-2026-08-06/logs/proxy-access.log}}
              - {tool: read_file, arguments: {path: incident-2026-08-06/logs/proxy-error.log}}
              - {tool: read_file, arguments: {path: incident-2026-08-06/logs/app.log}}
          - say: |
              Four of 16 requests got 502, from 09:18:21 to 09:52:40, on both instances. Each reused a connection idle for 5.0s, which the app closed or reset within 2ms.
              Neither instance crashed. The one wait for the database, at 09:40:31, ended in a 200.

        config-analyst:
          - calls:
              - {tool: read_file, arguments: {path: incident-2026-08-06/config/known-good-2026-08-05.yaml}}
              - {tool: read_file, arguments: {path: incident-2026-08-06/config/current-2026-08-06.yaml}}
          - say: |
              The app's keep-alive fell from 65s to 5s, below the proxy's 60s, so the proxy can send on a connection that the app is closing. It does not retry a POST.
              The pool fell from 40 to 20, which would show as slow requests. The version rose from 3.7.2 to 3.8.0.

        change-analyst:
          - calls:
              - {tool: read_file, arguments: {path: incident-2026-08-06/changes/CHG-2041.md}}
              - {tool: read_file, arguments: {path: incident-2026-08-06/changes/CHG-2042.md}}
          - say: |
              CHG-2041 halved the pool at 09:02; one setting undoes it.
              CHG-2042 released 3.8.0 from 09:14 to 09:16 and replaced the server's options with defaults. It has no migration, so 3.7.2 can be deployed again.

        verifier:
          - calls:
              - {tool: search_files, arguments: {query: keep-alive|pool|502, path: tasks}}
              - {tool: search_files, arguments: {query: idle=5.0s, path: incident-2026-08-06/logs}}
          - say: |
              The keep-alive mismatch fits all three analyses: requests at 5.0s of idleness succeeded twice before the release and failed four times after it. The pool does not explain failures within 2ms.
              Check the metrics first, then reproduce it in staging, then set 65s on one instance, with approval. Deploy 3.7.2 if 502s go on for 30 minutes after that.
