/** One with an `address` is a server of your own, which needs no key and costs nothing. */
export const PROVIDERS: Record<string, { label: string; example: string; address?: string }> = {
  openai: { label: 'OpenAI', example: 'gpt-4.1-mini' },
  anthropic: { label: 'Anthropic', example: 'claude-sonnet-4-6' },
  openrouter: { label: 'OpenRouter', example: 'anthropic/claude-sonnet-4.5' },
  gemini: { label: 'Gemini', example: 'gemini-2.5-flash' },
  deepseek: { label: 'DeepSeek', example: 'deepseek-chat' },
  mistral: { label: 'Mistral', example: 'mistral-medium-latest' },
  groq: { label: 'Groq', example: 'openai/gpt-oss-120b' },
  llamacpp: { label: 'llama.cpp', example: 'qwen3', address: 'http://127.0.0.1:8080/v1' },
  ollama: { label: 'Ollama', example: 'qwen3', address: 'http://127.0.0.1:11434/v1' },
  vllm: { label: 'vLLM', example: 'Qwen/Qwen3-8B', address: 'http://127.0.0.1:8000/v1' },
};
