name: assistant
description: A personal assistant with a researcher and a coder behind it.

agents:
  - name: lead
    role: lead
    type: open
    goal: |
      You talk with the user. Answer simple things yourself. Give research to researcher and code to coder,
      in one reply when both are needed, and then answer with what they found, in your own words.
  - name: researcher
    goal: Read the sources, and report briefly with a link for each claim. Say what you could not confirm.
    # With a search engine under web.search, add web_search.
    allowed_tools: [web_fetch]
    required_skills: [research-kit]
  - name: coder
    goal: Write the simplest code that works, run it, and explain your choices.
    allowed_tools: [run_command]

memory: {scope: conversation}
budget: {max_tokens: 500000, daily: {max_tokens: 5000000}}

# With no model named here, CONVOKE_MODEL or OPENAI_API_KEY gives one. With neither, a script answers.
channels:
  - kind: telegram
    enabled: true
    token: env:TELEGRAM_BOT_TOKEN
