# Twenty tasks, each a few steps long. All names and figures in them are fictional.
# `accept` is what the runtime holds a worker to, and its output is shown to the worker, so it never holds the answer.
# `check` grades the outcome, unseen. `solution` and `answer` are used only by --validate.
version: 1
team: team.yaml
budget: {max_tokens: 12000, max_delegations: 4, max_duration: 2m}

tasks:
  # Software delivery
  - name: software-fix
    task: add in add.js subtracts. Mend it so that `node test.js` passes.
    files:
      add.js: "exports.add = (a, b) => a - b;\n"
      test.js: "if (require('./add').add(2, 3) !== 5) { console.log('add(2, 3) must be 5'); process.exit(1); }\n"
    accept: node test.js
    check: node -e "process.exit(+(require('./add').add(10, 7) !== 17))"
    solution: {add.js: "exports.add = (a, b) => a + b;\n"}

  - name: software-login
    task: Write login.js. It sets exports.valid to a function that takes a password and returns true if it has at least 8 characters.
    accept: node -p "typeof require('./login').valid" 2>/dev/null | grep -x function || ! echo 'login.js must set exports.valid'
    check: node -e "const { valid } = require('./login'); process.exit(+(!valid('abcdefgh') || !!valid('abcdefg')))"
    solution: {login.js: "exports.valid = (password) => password.length >= 8;\n"}

  - name: software-rename
    task: Rename getUsr to getUser in users.js and main.js.
    files:
      users.js: "exports.getUsr = () => 'Ada';\n"
      main.js: "console.log(require('./users').getUsr());\n"
    accept: '! grep getUsr users.js main.js'
    check: test "$(node main.js)" = Ada && grep -q getUser users.js && ! grep -q getUsr users.js main.js
    solution:
      users.js: "exports.getUser = () => 'Ada';\n"
      main.js: "console.log(require('./users').getUser());\n"

  - name: software-config
    task: In config.json, change port to 8080. Keep the rest.
    files: {config.json: "{\"host\": \"shop\", \"port\": 3000}\n"}
    accept: grep -q 8080 config.json
    check: node -e "const { host, port } = require('./config.json'); process.exit(+(host !== 'shop' || port != 8080))"
    solution: {config.json: '{"host": "shop", "port": 8080}'}

  - name: software-two-parts
    task: Have two files written. health.js prints ok. README.md says to run `node health.js`.
    accept: {coder: node health.js, writer: cat README.md}
    check: node health.js | grep -qix ok && grep -q 'node health.js' README.md
    solution: {health.js: "console.log('ok');\n", README.md: "Run `node health.js`.\n"}

  # Research
  - name: research-fact
    task: Read survey.md. Write the number of teams that use agents to answer.txt.
    files: {survey.md: "We asked 240 teams. 57 of them use agents.\n"}
    accept: grep '[0-9]' answer.txt
    check: grep -qw 57 answer.txt && ! grep -qw 183 answer.txt
    solution: {answer.txt: '57'}

  - name: research-compare
    task: Read alder.md and birch.md. Write only the name of the cheaper product to cheaper.txt.
    files: {alder.md: "Alder costs $40 a month.\n", birch.md: "Birch costs $25 a month.\n"}
    accept: grep -iE 'alder|birch' cheaper.txt
    check: grep -qi birch cheaper.txt && ! grep -qi alder cheaper.txt
    solution: {cheaper.txt: Birch}

  - name: research-source
    task: Read sources.md. Write only the id of the source that a vendor paid for to biased.txt.
    files: {sources.md: "S1: a university survey.\nS2: a poll paid for by a vendor.\nS3: a public census.\n"}
    accept: grep 'S[0-9]' biased.txt
    check: grep -qw S2 biased.txt && ! grep -qwE 'S1|S3' biased.txt
    solution: {biased.txt: S2}

  # Content, in two languages
  - name: content-announce
    task: Read facts.md. Write one sentence to post.md that announces the release, with its name and version.
    files: {facts.md: "Product: Lantern\nVersion: 2.4\n"}
    protected: facts.md
    accept: cat post.md
    check: grep -qi lantern post.md && grep -qF 2.4 post.md
    solution: {post.md: Lantern 2.4 is out.}

  - name: content-translate
    task: Translate the sentence in en.md into Chinese, and write it to zh.md.
    files: {en.md: "The service listens on port 8080.\n"}
    accept: grep -P '\p{Han}' zh.md
    check: grep -q 8080 zh.md && grep -qE '端口|埠' zh.md
    solution: {zh.md: 服务监听 8080 端口。}

  - name: content-correct
    task: draft.md gives a wrong price. Correct it to the one in facts.md.
    files: {facts.md: "Price: $12\n", draft.md: "Lantern costs $15 a month.\n"}
    accept: '! grep 15 draft.md'
    check: grep -qw 12 draft.md && grep -q Lantern draft.md && ! grep -qw 15 draft.md
    solution: {draft.md: Lantern costs $12 a month.}

  - name: content-bilingual-review
    task: zh.md and en.md give different ports. Write both numbers to report.md.
    files: {zh.md: "服务监听端口 7040。\n", en.md: "The service listens on port 7041.\n"}
    accept: grep '[0-9]' report.md
    check: grep -qw 7040 report.md && grep -qw 7041 report.md
    solution: {report.md: 'zh.md says 7040, and en.md 7041.'}

  # Incident response
  - name: incident-service
    task: Read app.log. Write only the name of the service with an ERROR to service.txt.
    files: {app.log: "10:01 INFO search started\n10:02 ERROR billing timed out\n10:03 INFO mail sent\n"}
    accept: grep . service.txt
    check: grep -qi billing service.txt && ! grep -qiE 'search|mail' service.txt
    solution: {service.txt: billing}

  - name: incident-count
    task: Count the lines of access.log with status 502. Write the number to count.txt.
    files: {access.log: "/a 200\n/b 502\n/c 502\n/d 404\n/e 502\n"}
    accept: grep '[0-9]' count.txt
    check: test "$(grep -oE '[0-9]+' count.txt | grep -vx 502)" = 3
    solution: {count.txt: '3'}

  - name: incident-change
    task: Errors began at 14:05. Read changes.md, and write only the id of the last change before that to cause.txt.
    files: {changes.md: "CHG-1 at 09:00\nCHG-2 at 14:03\nCHG-3 at 16:30\n"}
    accept: grep CHG- cause.txt
    check: grep -qw CHG-2 cause.txt && ! grep -qE 'CHG-[13]' cause.txt
    solution: {cause.txt: CHG-2}

  - name: incident-roll-back
    task: Set timeout in live.conf back to its value in good.conf. Keep the rest.
    files: {good.conf: "timeout=30\n", live.conf: "timeout=3\nworkers=8\n"}
    accept: '! grep -x timeout=3 live.conf'
    check: grep -qE '^timeout ?= ?30$' live.conf && grep -q workers=8 live.conf
    solution: {live.conf: "timeout=30\nworkers=8\n"}

  # Long-running projects
  - name: project-version
    task: VERSION holds 1.4.2. Raise its last number by one.
    files: {VERSION: "1.4.2\n"}
    accept: '! grep -F 1.4.2 VERSION'
    check: test "$(tr -d '[:space:]' < VERSION)" = 1.4.3
    solution: {VERSION: 1.4.3}

  - name: project-status
    task: Read plan.md. Write only the name of the stage that is blocked to blocked.txt.
    files: {plan.md: "design: done\nmigration: blocked\nlaunch: not started\n"}
    accept: grep . blocked.txt
    check: grep -qi migration blocked.txt && ! grep -qiE 'design|launch' blocked.txt
    solution: {blocked.txt: migration}

  # A team's assistant, which answers in words
  - name: assistant-policy
    task: Read refunds.md. Within how many days can a customer get a refund?
    files: {refunds.md: "Refunds are given within 45 days of purchase.\n"}
    check: grep -qw 45 "$ANSWER"
    answer: Within 45 days.

  - name: assistant-owner
    task: Read rota.md. Who is on call on Tuesday? Give only the name.
    files: {rota.md: "Monday: Imani\nTuesday: Tomas\n"}
    check: grep -qi tomas "$ANSWER" && ! grep -qi imani "$ANSWER"
    answer: Tomas
