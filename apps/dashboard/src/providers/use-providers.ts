import { useAll } from '../api/queries';

export const useProviders = () => useAll('GET /v1/providers', 'providers', { limit: 200 });
export const usePresets = () => useAll('GET /v1/provider-presets', 'presets', {});
