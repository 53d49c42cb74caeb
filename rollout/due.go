package rollout

import (
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A due is one machine that should go or be updated. It may be due twice, for two causes.
// The second stage of either planner lists these.
type due struct {
	machine *machine.Snapshot
	cause   cause
	kind    health.Kind // as which budgets count it

	// lacking is, for a worker of the surplus, what kept it from being chosen. It is nil for one that was.
	lacking *hold
}

// A cause says why a machine is due. A gate sees a set of them.
type cause uint8

const (
	marked cause = 1 << iota // for repair, by the caller
	judged                   // unhealthy, by the plan's own check
	outdated
	misplaced
	surplus

	outdatedSurplus // a worker of the surplus that the rollout takes anyway, unless something slows that
	passedOver      // a worker that was asked to be deleted, but is no part of the surplus
	failedFirst     // a control plane's first machine, which never served

	repairs   = marked | judged
	rollouts  = outdated | misplaced
	surpluses = surplus | outdatedSurplus | passedOver
	anyCause  = ^cause(0)
)

func (s *survey) repairOf(m *machine.Snapshot) due {
	if m.AwaitingRepair {
		return due{machine: m, cause: marked, kind: health.KindRepair}
	}
	return due{machine: m, cause: judged, kind: health.KindRepair}
}

func (s *survey) rolloutOf(m *machine.Snapshot) due {
	if s.isMisplaced(m) {
		return due{machine: m, cause: misplaced, kind: health.KindRollout}
	}
	return due{machine: m, cause: outdated, kind: health.KindRollout}
}

func surplusOf(m *machine.Snapshot) due {
	return due{machine: m, cause: surplus, kind: health.KindScaleDown}
}

func (d due) isRepair() bool  { return d.kind == health.KindRepair }
func (d due) isRollout() bool { return d.kind == health.KindRollout }

func (d due) claim() ledger.Claim { return ledger.Claim{Machine: d.machine, Kind: string(d.kind)} }
