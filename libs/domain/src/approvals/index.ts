export {
  APPROVAL_INDEX,
  approvalId,
  approvalIndexMember,
  approvals,
  PENDING_APPROVAL_INDEX,
  requestBeforeStart,
  runOfApproval,
} from './approvals';
export { decideApproval } from './decisions';
export {
  expireApproval,
  EXPIRY_TIMER,
  openApproval,
  remindApprovers,
  REMINDER_TIMER,
  withdrawApproval,
  withdrawPendingApprovals,
} from './lifecycle';
