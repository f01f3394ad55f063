const SMALL_WINDOW_TOKENS = 16_384;

/** A model with so little context gets a short prompt and few tools. */
export const isSmall = (windowTokens: number): boolean => windowTokens <= SMALL_WINDOW_TOKENS;
