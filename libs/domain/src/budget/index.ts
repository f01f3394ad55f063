export { nanoUsd, NO_CHARGE, worstCharge, type Charge, type PlannedCall } from './allowances';
export * from './cap-use';
export * from './run-budget';
export * from './spend';
export { appliedCaps } from './spent-cap';
export * from './team-caps';
export * from './usage';
