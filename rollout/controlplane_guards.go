package rollout

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/books"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// passGates puts the agenda through the gates, in order. One machine goes at a time, so each is judged alone.
func (s *survey) passGates() {
	s.due.where(isRepair).pass(s.retryLimits)
	s.due.pass(s.breakers)
	s.due.pass(s.budgets)
	s.noteRationed()
	_, others := split(s.due, isRepair)
	others.pass(s.restarts().onAll())
	s.due.pass(s.guard)
	s.due.pass(s.keepStandby(s.next, s.isSound))
}

func (s *survey) retryLimits(d *due) hold {
	retry := s.retries[d.machine]
	return gravest(
		hold{reason: ReasonRetryLimit, until: retry.RecheckAt}.onlyIf(retry.Reason == health.ReasonRetryLimit),
		hold{reason: ReasonRetryPeriod, until: retry.RecheckAt}.onlyIf(retry.Reason == health.ReasonRetryPeriod),
	)
}

func (s *survey) budgets(d *due) hold {
	return s.refusedBy(s.books.Refusal(books.Claim{Machine: d.machine, Kind: d.kind}))
}

// noteRationed draws the conclusions of the gates so far. What they hold has no repair or replacement coming.
func (s *survey) noteRationed() {
	isComing := among(s.due.free().machines())
	s.broken = s.where(func(m *machine.Snapshot) bool {
		failing := s.isUnsound(m) || m.HealthCheck == machine.Unhealthy && !m.RepairExempt
		return failing && !s.needsReplacementFirst(m) && (!state.AwaitsRepair(m) || !isComing(m))
	})
	s.mayBeReplaced = slices.ContainsFunc(s.outdated, isComing)
}

// guard is the table of guards of [ControlPlane.Next].
func (s *survey) guard(d *due) hold {
	m := d.machine
	isOther := func(o *machine.Snapshot) bool { return o != m }
	isWorse := func(o *machine.Snapshot) bool { return s.grade(o) < s.grade(m) }
	isOnlyUpdate := s.updates(d) && len(s.owned) == 1 && s.replicas == 1 && s.plan.DeleteFirst // the caller consents to the outage
	switch ruling, need := s.ruling(d), s.need(d); {
	case s.isFailedFirstMachine(d):
		return hold{}
	case slices.ContainsFunc(s.joining, isOther):
		return s.joins(filters.Select(s.joining, isOther))
	case s.serves(m) && slices.ContainsFunc(s.unsound, isWorse):
		return holdOver(ReasonBrokenMachine, filters.Select(s.unsound, isWorse))
	case s.serves(m) && len(s.voteless) > 0 && !s.isVoteless(m):
		return holdOver(ReasonEtcdMembership, s.voteless) // remove the machine without a vote first
	case !ruling.Allowed && !isOnlyUpdate:
		return hold{reason: ReasonQuorum, until: ruling.RecheckAt, words: ruling}
	case need.reason != "":
		return need
	case s.serves(m) && len(s.owned) < s.replicas:
		return hold{reason: ReasonNeeded}
	case isRepair(d), s.isUnsound(m) && s.isSpare(m):
		return hold{}
	case m.Outdated && m.Joined && len(s.broken) > 0:
		return holdOver(ReasonBrokenMachine, s.broken)
	case !m.Joined && s.isYoung(m):
		return hold{reason: ReasonJoining, until: s.joinEnds(m)}
	case s.isInGrace(m):
		return hold{reason: ReasonGrace, until: s.graceEnds(m)}
	case s.isStacked() && state.OnlyMemberUnknown(m):
		return hold{reason: ReasonUnobservable, cause: "the etcd member of "}
	}
	return hold{}
}

// isFailedFirstMachine reports whether d has nothing to lose. A wiped control plane looks much the same,
// so without a caller's mark it must be the only machine, and out of time.
func (s *survey) isFailedFirstMachine(d *due) bool {
	m := d.machine
	outOfTime := !s.isYoung(m) && (m.Outdated || isRepair(d)) || isRepair(d) && m.HealthCheck == machine.Unhealthy
	return s.neverServed && (isRepair(d) && !s.isOwnRepair(m) || len(s.owned) == 1 && outOfTime)
}

func (s *survey) updates(d *due) bool { return isRollout(d) && s.isUpdate(d.machine) }

func (s *survey) ruling(d *due) health.Ruling {
	if s.updates(d) {
		return s.quorum.MayRestart(d.machine.Name)
	}
	return s.quorum.MayRemove(d.machine.Name)
}

// isSpare reports whether the control plane is whole without m. Were none of the others
// sound, a blip on the only machine that really works would be enough to lose it.
func (s *survey) isSpare(m *machine.Snapshot) bool {
	return s.besides(m, s.serves) >= s.replicas && s.besides(m, s.isSound) > 0
}

// need holds a machine that the control plane cannot do without.
func (s *survey) need(d *due) hold {
	m := d.machine
	warming := filters.Select(s.warming, func(o *machine.Snapshot) bool { return o != m })
	switch others := s.besides(m, s.carriesWeight); {
	case !s.carriesWeight(m), others >= s.replicas:
		return hold{}
	case len(warming) > 0:
		return s.warmUps(warming)
	case others < s.replicas-1, len(s.owned) > s.replicas: // the step after this one would not bring it back
		return hold{reason: ReasonNeeded}
	case s.updates(d):
		return hold{}
	case !s.quorum.MayAdd().Allowed:
		return hold{reason: ReasonNeeded}
	}
	v := s.room.vacancy(s.owned)
	return s.room.lack().onlyIf(v.free == 0 && !v.reused[m.FailureDomain])
}

// besides counts the machines, other than m, that match and can be relied on. It stops at
// the most that any guard asks for.
func (s *survey) besides(m *machine.Snapshot, match filters.Func) (n int) {
	for _, o := range s.owned {
		if o != m && match(o) && !state.Restarting(o) && !s.isWarming(o) {
			if n++; n > s.replicas {
				break
			}
		}
	}
	return n
}

func (s *survey) isInGrace(m *machine.Snapshot) bool {
	return s.isUnsound(m) && s.now.Before(s.graceEnds(m))
}

func (s *survey) graceEnds(m *machine.Snapshot) time.Time { return clock.After(m.Since, s.plan.Grace) }
