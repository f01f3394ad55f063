name: content
description: Writes a release announcement in Chinese and English from one set of facts.

agents:
  - name: lead
    role: lead
    goal: |
      In the outline stage, have the planner write outline.md, and put the outline itself in your summary for the human.
      In the drafting stage, delegate in turn: writer (article.zh.md), localiser (article.en.md), fact-reviewer
      (fact-check.md, covering both). Send any mismatch back to its author. Answer with the files and the open questions.
  - name: planner
    role: content planner
    goal: From the supplied files, set out the audience, tone, sections, facts, terms and the claims to avoid. Draft nothing.
  - name: writer
    role: Chinese writer
    goal: Write natural Simplified Chinese to the confirmed outline, with its facts and terms and no others.
  - name: fact-reviewer
    role: fact reviewer
    goal: Check each version, number, command, link and limit in both articles against the supplied files. Report mismatches; do not edit the articles.
  - name: localiser
    role: English localiser
    goal: Write the article as an English writer would, keeping its sections, versions, numbers, commands and links exactly.

# The writer cannot be given work until a human has passed the outline at the first stage's gate.
stages:
  - {name: outline, agents: [planner]}
  - {name: drafting, agents: [writer, fact-reviewer, localiser]}

policies:
  require_approval_for_messages: true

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
          - calls: [{tool: submit_plan, arguments: {plan: The planner outlines the article from the two supplied files. Nobody drafts yet.}}]
          - calls:
              - {tool: delegate, arguments: {agent: planner, task: Outline the announcement of Tidewatch 2.4.0 in outline.md., deliverables: [outline.md]}}
          - calls:
              - tool: finish_stage
                arguments:
                  summary: |
                    The outline, for developers, in a plain tone: 1. What is new. 2. Before you upgrade. 3. How to upgrade.
                    It makes no claim about speed and no promise about Windows. The facts and terms are in outline.md.
          - calls: [{tool: submit_plan, arguments: {plan: "Draft in Chinese, localise into English, then check both against the facts."}}]
          - calls:
              - {tool: delegate, arguments: {agent: writer, task: Write article.zh.md to outline.md., deliverables: [article.zh.md]}}
          - calls:
              - {tool: delegate, arguments: {agent: localiser, task: Write article.en.md from article.zh.md., deliverables: [article.en.md]}}
          - calls:
              - tool: delegate
                arguments:
                  agent: fact-reviewer
                  task: Check both articles against the supplied files in fact-check.md.
                  deliverables: [fact-check.md]
                  protected: [article.zh.md, article.en.md]
          - calls: [{tool: finish_stage, arguments: {summary: Both articles are written. fact-check.md finds no mismatch.}}]
          - say: |
              The announcement is ready in article.zh.md and article.en.md. fact-check.md traces its facts.
              Open questions: how does a new user install Tidewatch, and how long will older versions be supported? Neither file says.

        planner:
          - calls: &read-facts
              - {tool: read_file, arguments: {path: release-notes.md}}
              - {tool: read_file, arguments: {path: product-facts.md}}
          - calls:
              - tool: write_file
                arguments:
                  path: outline.md
                  content: |
                    # Outline

                    For developers, in a plain tone. Tidewatch follows several log files at once; 2.4.0 came out on 2026-07-14.

                    1. What is new: `tidewatch tail --since 15m` (24 hours at most), `--format json`, no lines lost on rotation.
                    2. Before you upgrade: `--raw` gives way to `--format text`. Linux and macOS, not Windows.
                    3. How to upgrade: `tidewatch update --to 2.4.0`, and https://tidewatch.example/docs

                    Terms: Tidewatch (never translated), log rotation (日志轮转), replay (回放).
                    Avoid: claims about speed, and promises about Windows.
                    Not supplied: how to install, and how long older versions are supported.
          - say: outline.md has three sections, the terms and the claims to avoid.

        writer:
          - calls: [{tool: read_file, arguments: {path: outline.md}}]
          - calls:
              - tool: write_file
                arguments:
                  path: article.zh.md
                  content: |
                    # Tidewatch 2.4.0 发布

                    Tidewatch 是一款可以同时跟踪多个日志文件的命令行工具，新版本已于 2026-07-14 发布。

                    ## 新变化

                    运行 `tidewatch tail --since 15m`，即可先回放最近的日志，再继续跟踪，最多可回溯 24 小时。加上 `--format json`，每行日志都会输出为一个 JSON 对象。此外，读取期间发生日志轮转时不再丢行。

                    ## 升级须知

                    `--raw` 已移除，请改用 `--format text`。Tidewatch 支持 Linux 和 macOS，不支持 Windows。

                    ## 如何升级

                    运行 `tidewatch update --to 2.4.0` 即可。详情请参阅[文档](https://tidewatch.example/docs)。
          - say: article.zh.md follows the outline's three sections.

        localiser:
          - calls: [{tool: read_file, arguments: {path: article.zh.md}}]
          - calls:
              - tool: write_file
                arguments:
                  path: article.en.md
                  content: |
                    # Tidewatch 2.4.0 is out

                    Tidewatch follows several log files at once from your terminal. The new version came out on 2026-07-14.

                    ## What is new

                    `tidewatch tail --since 15m` replays recent lines before it follows a log, and can reach back up to 24 hours. Add `--format json` to get each line as a JSON object. Rotating a file during a read no longer loses lines.

                    ## Before you upgrade

                    `--raw` is gone; use `--format text`. Tidewatch runs on Linux and macOS, but not on Windows.

                    ## How to upgrade

                    Run `tidewatch update --to 2.4.0`. The [documentation](https://tidewatch.example/docs) has the details.
          - say: article.en.md has the same sections, commands and link.

        fact-reviewer:
          - calls: *read-facts
          - calls:
              - {tool: read_file, arguments: {path: article.zh.md}}
              - {tool: read_file, arguments: {path: article.en.md}}
          - calls:
              - tool: write_file
                arguments:
                  path: fact-check.md
                  content: |
                    | Fact | Source | Chinese | English |
                    |---|---|---|---|
                    | 2.4.0, released 2026-07-14 | release-notes.md | matches | matches |
                    | `--since`, `--format json` and the rotation fix | release-notes.md | matches | matches |
                    | `--raw` removed; the upgrade command | release-notes.md | matches | matches |
                    | 24 hours at most; no Windows | product-facts.md | matches | matches |
                    | The documentation's address | product-facts.md | matches | matches |
          - say: Both articles match the supplied files, and neither makes a claim about speed.
