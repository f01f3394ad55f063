export { nanoUsd, NO_CHARGE, worstCharge, type Charge, type PlannedCall } from './allowances';
export * from './cap-use';
export { recordOfAgent } from './agent-caps';
export * from './run-budget';
export * from './spend';
export { agentWithCap, appliedCaps } from './spent-cap';
export * from './team-caps';
export * from './usage';
