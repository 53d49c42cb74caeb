package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// askBudgets asks about each machine that is due, alone, since only one goes at a time.
func (s *survey) askBudgets() error {
	if len(s.Budgets) == 0 {
		return nil
	}
	ledger := health.Ledger{Machines: s.Owned, Budgets: s.Budgets, JoinTimeout: s.JoinTimeout}
	// Bad budgets are reported now, not on the day a machine is first due.
	if _, err := ledger.Admit(nil, s.now); err != nil {
		return err
	}
	for _, m := range s.due() {
		admission, err := ledger.Admit([]health.Disruption{{Machine: m, Kind: s.kindOf(m)}}, s.now)
		if err != nil {
			return err
		}
		s.deferred, s.budgetsChangeAt = append(s.deferred, admission.Deferred...), clock.Earliest(s.budgetsChangeAt, admission.RecheckAt)
	}
	return nil
}

// due returns the machines that are to go, now or later.
func (s *survey) due() []*machine.Snapshot {
	return s.where(among(s.awaiting, s.outdated, s.candidates()))
}

func (s *survey) kindOf(m *machine.Snapshot) health.Kind {
	// The surge explains one machine above Replicas, and only an up-to-date one.
	shrinking := len(s.Owned) > min(s.target, s.Replicas+len(s.Owned)-len(s.outdated))
	switch {
	case state.AwaitsRepair(m):
		return health.KindRepair
	case m.Outdated && (!shrinking || len(s.Budgets) == 0):
		return health.KindRollout
	}
	return health.KindScaleDown
}

func (s *survey) deferralOf(m *machine.Snapshot) *health.Deferral {
	if i := slices.IndexFunc(s.deferred, func(d health.Deferral) bool { return d.Machine == m }); i >= 0 {
		return &s.deferred[i]
	}
	return nil
}

// isRationed reports whether a retry limit or a budget keeps m for now.
func (s *survey) isRationed(m *machine.Snapshot) bool { return s.ration(m) != "" }

func (s *survey) ration(m *machine.Snapshot) Reason {
	switch retry, deferral := s.retries[m].Reason, s.deferralOf(m); {
	case retry == health.ReasonRetryLimit:
		return ReasonRetryLimit
	case retry == health.ReasonRetryPeriod:
		return ReasonRetryPeriod
	case deferral != nil:
		return reasonOf(*deferral)
	}
	return ""
}
