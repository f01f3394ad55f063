export interface Preset {
  baseUrl: string;
  keyEnv: string;
  /** Its name in the price list. A server of one's own has none: it costs nothing and needs no key. */
  priceList?: string;
  contextWindow?: (env: NodeJS.ProcessEnv) => number;
}

export const PRESETS = new Map<string, Preset>([
  ['openai', { baseUrl: 'https://api.openai.com/v1', keyEnv: 'OPENAI_API_KEY', priceList: 'openai' }],
  [
    'openrouter',
    { baseUrl: 'https://openrouter.ai/api/v1', keyEnv: 'OPENROUTER_API_KEY', priceList: 'openrouter' },
  ],
  [
    'gemini',
    {
      baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
      keyEnv: 'GEMINI_API_KEY',
      priceList: 'google',
    },
  ],
  ['deepseek', { baseUrl: 'https://api.deepseek.com', keyEnv: 'DEEPSEEK_API_KEY', priceList: 'deepseek' }],
  // Ollama cuts a prompt that is too long without saying so, so Convoke assumes its smallest default.
  [
    'ollama',
    {
      baseUrl: 'http://127.0.0.1:11434/v1',
      keyEnv: 'OLLAMA_API_KEY',
      contextWindow: (env) => Number(env.OLLAMA_CONTEXT_LENGTH) || 4096,
    },
  ],
  ['vllm', { baseUrl: 'http://127.0.0.1:8000/v1', keyEnv: 'VLLM_API_KEY' }],
]);

export const MOCK = 'mock';
export const PRESET_NAMES = [...PRESETS.keys(), MOCK];
