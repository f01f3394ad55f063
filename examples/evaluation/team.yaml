# One small team plays every task, so that a model server's prompt cache serves them all.
name: crew
models:
  providers:
    # For `--model local/NAME`: an OpenAI-compatible server of your own.
    local:
      base_url: env:LOCAL_MODEL_URL
      context_window: 8192
      max_output_tokens: 250
      options: {temperature: 0.3}
agents:
  # Offered all of a lead's tools, a small model picks any but this one.
  - {name: lead, role: lead, only_tools: [delegate]}
  - {name: coder, goal: Write and mend code., allowed_tools: [run_command], max_attempts: 2}
  - {name: writer, goal: Read and write documents., max_attempts: 2}
