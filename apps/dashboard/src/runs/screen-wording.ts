/** The runtime words its advice for a terminal and a team file. Here a button or a screen does the same. */
const REWORDINGS: [said: RegExp, shown: string][] = [
  [/ (?:Check its api_key|Name its key with api_key_env|Check its a2a\.headers)\./g, ''],
  [
    /It needs a sign-in: run `[^`]*`, or press Sign in on the dashboard's MCP Servers page\./g,
    'It needs a sign-in.',
  ],
  [/: add (.*?) to its oauth\.scopes, and run `[^`]*`\./g, '. Add $1 to its scopes first.'],
  [/: run `[^`]*mcp login[^`]*`\./g, '.'],
  [/If this lasts, run `[^`]*`\./g, 'If this lasts, sign in again.'],
  [/(?:,? or s|\. S)end the folder with --files/g, ''],
  [/Send the repository again, with --repo/g, 'Choose the repository again'],
  [/max_cost_usd cannot be kept/g, 'A cap in dollars cannot be kept'],
  [/: (max_\w+ \(.*?\)) leaves no room/g, ': its limit of $1 leaves no room'],
  [/\b(daily|monthly) max_/g, '$1 cap of max_'],
  [/\bmax_tokens \((\d+)\)/g, '$1 tokens'],
  [/\bmax_cost_usd \(([\d.e-]+)\)/g, '$$$1'],
  [/\bmax_duration \((\w+)\)/g, '$1'],
  [/ delegations of max_delegations/g, ' delegations'],
  [/Give its provider `price: \{input, output\}`/g, 'Give its provider a price'],
  [/Give it a base_url under models\.providers\./g, 'Give it one under Providers.'],
  [
    /Set its state to running, and apply its team again\./g,
    'An administrator can make it active under Agents.',
  ],
  [/Apply one with `convoke serve --team FILE`\./g, 'An administrator can create one under Teams.'],
];

export const forScreen = (text: string): string =>
  REWORDINGS.reduce((result, [said, shown]) => result.replace(said, shown), text);
