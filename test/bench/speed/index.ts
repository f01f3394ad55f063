export { LOADS } from './loads';
export { Model } from './model';
export { race } from './race';
