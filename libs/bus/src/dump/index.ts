export { bytesOf as bytesOfDumped, type DumpedKey } from './reading';
export { dumpPartition } from './dumping';
export { restorePartition } from './restoring';
