name: research
description: Turns supplied sources into a report whose every claim can be traced.

agents:
  - name: lead
    role: lead
    goal: |
      Look through the sources, then submit a plan with the question, the period, the sources in and out of scope, and the method.
      Once it is confirmed, delegate in turn: researcher (findings.md), fact-checker (fact-check.md), editor (report.md,
      with fact-checker as `reviewer`). Answer with the key conclusions and what is still open.
  - name: researcher
    role: researcher
    goal: Record each finding with its source, date and method. Show your arithmetic. Note what you could not read, and do not guess at it.
    # To research beyond the supplied notes: allowed_tools: [web_search, web_fetch]
  - name: fact-checker
    role: fact checker
    goal: Check every claim against the source itself. Flag weak samples, dates outside the period, conflicts and claims with no support.
  - name: editor
    role: editor
    goal: Write the report from checked findings only. Keep facts, inferences and recommendations apart, and keep conflicts in view.

policies:
  require_plan_approval: true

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
          - calls: &read-sources
              - {tool: read_file, arguments: {path: sources/s1-survey.md}}
              - {tool: read_file, arguments: {path: sources/s2-case-study.md}}
              - {tool: read_file, arguments: {path: sources/s3-vendor-poll.md}}
              - {tool: read_file, arguments: {path: sources/s4-paid-report.md}}
          - calls:
              - tool: submit_plan
                arguments:
                  plan: |
                    Question: what kept teams of agents out of production, July 2025 to June 2026?
                    Sources in scope: S1 (survey), S2 (case study) and S3 (vendor poll), all fictional samples.
                    Out of scope: S4, of which we have only the title, and the web.
                    Method: the researcher records findings, the fact checker checks them, and the editor writes report.md.
          - calls:
              - {tool: delegate, arguments: {agent: researcher, task: Record the barriers named in sources/ in findings.md., deliverables: [findings.md]}}
          - calls:
              - {tool: delegate, arguments: {agent: fact-checker, task: Check findings.md against sources/ in fact-check.md., deliverables: [fact-check.md]}}
          - calls:
              - tool: delegate
                arguments:
                  agent: editor
                  task: Write report.md from findings.md and fact-check.md.
                  deliverables: [report.md]
                  reviewer: fact-checker
          - say: |
              The report is in report.md, and rests on fictional samples. Judging results was the barrier named most often (62%, S1), then cost (45%) and security review (38%).
              Still open: S1 and S3 disagree on cost, and S4 could not be read.

        researcher:
          - calls: *read-sources
          - calls:
              - tool: write_file
                arguments:
                  path: findings.md
                  content: |
                    | # | Finding | Source |
                    |---|---|---|
                    | 1 | Judging results: 124/200 = 62%. Cost: 90/200 = 45%. Security review: 76/200 = 38%. | S1, 2026-02-10 |
                    | 2 | A security review delayed one launch by 11 weeks, until a person approved each refund. | S2, 2025-11-04 |
                    | 3 | Cost was the biggest barrier for 4/50 = 8%. | S3, 2026-04-22 |
          - say: findings.md has three findings. S4 has no text to read.

        "fact-checker: review the work":
          - calls: [{tool: read_file, arguments: {path: report.md}}]
          - say: ACCEPT. Every figure matches its source, and the conflict on cost is shown.

        fact-checker:
          - calls: [{tool: read_file, arguments: {path: findings.md}}]
          - calls: *read-sources
          - calls:
              - tool: write_file
                arguments:
                  path: fact-check.md
                  content: |
                    | Finding | Verdict | Caution |
                    |---|---|---|
                    | 1 | Matches S1 | The companies chose to take part. |
                    | 2 | Matches S2 | One company. |
                    | 3 | Matches S3, conflicts with 1 | A vendor's fixed-price customers, with one answer each. |
          - say: All three findings match their sources and fall within the period. Findings 1 and 3 conflict on cost.

        editor:
          - calls:
              - {tool: read_file, arguments: {path: findings.md}}
              - {tool: read_file, arguments: {path: fact-check.md}}
          - calls:
              - tool: write_file
                arguments:
                  path: report.md
                  content: |
                    # What kept teams of agents out of production

                    July 2025 to June 2026, from three supplied notes. All are fictional samples.

                    ## Key conclusions from the sources

                    - Of 200 self-selected companies, 62% named judging results, 45% cost and 38% security review (S1, 2026-02-10).
                    - A security review delayed one launch by 11 weeks (S2, 2025-11-04).
                    - In conflict with S1, only 8% of one vendor's 50 customers named cost (S3, 2026-04-22).

                    ## Inferences

                    The gap on cost may come from method: S3 allowed one answer, and its customers pay a fixed price.

                    ## Recommendations

                    Build test cases before a pilot, and start the security review with it.

                    ## Open questions

                    - How much does cost matter when it is not fixed?
                    - What does S4 say? Only its title was available.

                    ## Sources

                    - S1: Example Research Group, sources/s1-survey.md
                    - S2: Sample Freight, sources/s2-case-study.md
                    - S3: Placeholder Cloud, sources/s3-vendor-poll.md
          - say: report.md is written, from the checked findings alone.
