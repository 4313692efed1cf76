package ir

import "github.com/hopsim/hopsim/sm90"

// describe gives an opcode's name and traits. Instr.Traits refines those of Load and Store by their form.
func (op Opcode) describe() (name string, t Traits) {
	switch op {
	case Move:
		return "move", Traits{}
	case Offset:
		return "offset", Traits{}
	case Not:
		return "not", Traits{}
	case LocalAddress:
		return "local_address", Traits{}
	case Repack:
		return "repack", Traits{}
	case Add:
		return "add", Traits{}
	case Sub:
		return "sub", Traits{}
	case MulLow:
		return "mul_low", Traits{}
	case MulWide:
		return "mul_wide", Traits{}
	case Div:
		return "div", Traits{}
	case ShiftLeft:
		return "shift_left", Traits{}
	case ShiftRight:
		return "shift_right", Traits{}
	case And:
		return "and", Traits{}
	case Or:
		return "or", Traits{}
	case Extend:
		return "extend", Traits{}
	case Compare:
		return "compare", Traits{}
	case Select:
		return "select", Traits{}
	case Compute:
		return "compute", Traits{}
	case ReadSpecial:
		return "read_special", Traits{}
	case ReadClock:
		return "read_clock", Traits{Class: Ordered}
	case ActiveMask:
		return "active_mask", Traits{}
	case IsSpace:
		return "is_space", Traits{}
	case MapShared:
		return "map_shared", Traits{}
	case RankOf:
		return "rank_of", Traits{}
	case Load:
		return "load", Traits{Class: Memory, Reach: sm90.ToGlobal}
	case LoadArgument:
		return "load_argument", Traits{}
	case Store:
		return "store", Traits{Class: Memory, Reach: sm90.ToGlobal}
	case Spill:
		return "spill", Traits{Class: Memory, Reach: sm90.ToGlobal, StoresLocal: true}
	case Refill:
		return "refill", Traits{Class: Memory, Reach: sm90.ToGlobal, LoadsLocal: true}
	case LoadMatrix:
		return "load_matrix", Traits{Class: Memory, Reach: sm90.WithinSM, WarpWide: true, Loads: SharedMemory, Follows: SharedMemory}
	case StoreMatrix:
		return "store_matrix", Traits{Class: Memory, Reach: sm90.WithinSM, WarpWide: true, Stores: SharedMemory, Visible: true}
	case Atomic:
		return "atomic", Traits{Class: Ordered}
	case StoreAsync:
		return "store_async", Traits{Class: Ordered, Visible: true}
	case CopyAsync:
		return "copy_async", Traits{Class: Memory, Reach: sm90.ToGlobal, Visible: true}
	case Prefetch:
		return "prefetch", Traits{Class: Memory}
	case PrefetchTensorMap:
		return "prefetch_tensor_map", Traits{Class: Memory}
	case BulkCopy:
		return "bulk_copy", Traits{Class: Ordered, Visible: true}
	case CommitGroup:
		return "commit_group", Traits{Class: Ordered, Reach: sm90.WithinSM}
	case WaitGroup:
		return "wait_group", Traits{Class: Ordered, Reach: sm90.WithinSM}
	case ReplaceInTensorMap:
		return "replace_in_tensor_map", Traits{Class: Ordered, Visible: true}
	case CopyTensorMap:
		return "copy_tensor_map", Traits{Class: Ordered, Visible: true, WarpWide: true}
	case AcquireTensorMap:
		return "acquire_tensor_map", Traits{Class: Ordered, Visible: true}
	case InitMBarrier:
		return "init_mbarrier", Traits{Class: Ordered, Visible: true}
	case InvalidateMBarrier:
		return "invalidate_mbarrier", Traits{Class: Ordered, Visible: true}
	case ExpectTx:
		return "expect_tx", Traits{Class: Ordered, Visible: true}
	case CompleteTx:
		return "complete_tx", Traits{Class: Ordered, Visible: true}
	case Arrive:
		return "arrive", Traits{Class: Ordered, Visible: true}
	case ArriveAfterCopies:
		return "arrive_after_copies", Traits{Class: Ordered, Visible: true}
	case TestWait:
		return "test_wait", Traits{Class: Ordered}
	case PendingCount:
		return "pending_count", Traits{Class: Ordered, Visible: true}
	case BarrierSync:
		return "barrier_sync", Traits{Class: Ordered, Reach: sm90.WithinSM, Visible: true}
	case BarrierArrive:
		return "barrier_arrive", Traits{Class: Ordered, Reach: sm90.WithinSM, Visible: true}
	case BarrierResult:
		return "barrier_result", Traits{Class: Control}
	case ClusterArrive:
		return "cluster_arrive", Traits{Class: Ordered, Visible: true}
	case ClusterWait:
		return "cluster_wait", Traits{Class: Ordered}
	case Fence:
		return "fence", Traits{Class: Ordered}
	case SyncWarp:
		return "sync_warp", Traits{Class: Ordered, Reach: sm90.WithinSM, WarpWide: true}
	case Shuffle:
		return "shuffle", Traits{WarpWide: true}
	case Vote:
		return "vote", Traits{WarpWide: true}
	case Match:
		return "match", Traits{WarpWide: true}
	case Redux:
		return "redux", Traits{WarpWide: true}
	case Elect:
		return "elect", Traits{WarpWide: true}
	case MoveMatrix:
		return "move_matrix", Traits{WarpWide: true}
	case MMA:
		return "mma", Traits{WarpWide: true}
	case WgmmaIssue:
		return "wgmma_issue", Traits{Class: Ordered, Reach: sm90.WithinSM, WarpWide: true, Visible: true}
	case WgmmaAccumulate:
		return "wgmma_accumulate", Traits{}
	case WgmmaFence:
		return "wgmma_fence", Traits{Class: Ordered, Reach: sm90.WithinSM, WarpWide: true}
	case WgmmaCommit:
		return "wgmma_commit", Traits{Class: Ordered, Reach: sm90.WithinSM, WarpWide: true}
	case WgmmaWait:
		return "wgmma_wait", Traits{Class: Ordered, Reach: sm90.WithinSM, WarpWide: true}
	case SetRegisters:
		return "set_registers", Traits{Class: Ordered, Reach: sm90.WithinSM, WarpWide: true}
	case Branch:
		return "branch", Traits{Class: Control, Ends: true}
	case IndexedBranch:
		return "indexed_branch", Traits{Class: Control, Ends: true}
	case BranchIfUnequal:
		return "branch_if_unequal", Traits{Class: Control}
	case Jump:
		return "jump", Traits{Ends: true}
	case Latch:
		return "latch", Traits{Class: Ordered, Reach: sm90.WithinSM, Ends: true}
	case Call:
		return "call", Traits{Class: Ordered, Ends: true}
	case Return:
		return "return", Traits{Class: Control}
	case Resume:
		return "resume", Traits{}
	case Exit:
		return "exit", Traits{Class: Ordered, Ends: true}
	case Trap:
		return "trap", Traits{Class: Ordered, Ends: true}
	case Refuse:
		return "refuse", Traits{Class: Ordered, Ends: true}
	case Sleep:
		return "sleep", Traits{Class: Ordered}
	case Printf:
		return "printf", Traits{Class: Ordered, Visible: true}
	case AssertFail:
		return "assert_fail", Traits{Class: Ordered, Ends: true}
	case WaitForGrid:
		return "wait_for_grid", Traits{}
	case LaunchDependents:
		return "launch_dependents", Traits{}
	case Nop:
		return "nop", Traits{}
	}
	return "", Traits{}
}
