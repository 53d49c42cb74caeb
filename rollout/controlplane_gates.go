package rollout

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

// gates is the table of [ControlPlane.Next]: a name, the causes that the row sees, and its rule. The first hold wins.
// One machine goes at a time, so each is judged as if it came first.
func (p *controlPlanePlanner) gates() []gate {
	const hasServed = repairs | rollouts | surplus
	return []gate{
		{"Halt", anyCause, all(p.halt)},
		{"Fallback", rollouts | surplus, eachIf(!p.fallback.isZero(), p.afterFallback)},
		{"Fixed fleet", anyCause, eachIf(p.fixed, p.neverDeletes)},
		{"Retry limits", repairs | failedFirst, each(p.retryLimits)},
		{"Breakers", anyCause, each(p.breakers)},
		{"Budgets", anyCause, each(p.budgets)},
		{"Room", judged, each(p.hostForReplacement)},
		{"Restart", rollouts | surplus, all(p.restarts())},
		{"Joining", hasServed, each(p.othersJoining)},
		{"Worst first", hasServed, each(p.worstFirst)},
		{"Repair limit", repairs, p.repairLimit},
		{"Quorum", hasServed, each(p.keepQuorum)},
		{"Needed", hasServed, each(p.need)},
		{"Broken spec", rollouts | surplus, p.brokenSpec},
		{"Passing failure", rollouts | surplus, each(p.passingFailure)},
		{"Standby", rollouts, p.standbyForUpdates},
		{"Replacement first", rollouts | surplus, each(p.replacementFirst)},
	}
}

// findHalt holds a control plane in which nothing at all may happen.
func (p *controlPlanePlanner) findHalt() hold {
	alarm := p.plan.EtcdAlarm
	for _, member := range p.plan.Members {
		alarm = max(alarm, member.Alarm) // of several, the same one in any order
	}
	// Before a first machine has come up, there is no etcd to ask.
	lacksList := p.plan.RequireMembers && !p.hasMemberList && len(p.owned) > 0 && !p.neverServed
	return gravest(
		p.pause,
		holdOver(ReasonUnownedMachine, roster.Sorted(p.plan.Unowned)),
		p.deletionsBesideDeadVoters(),
		holdOver(ReasonUnobservable, p.where(filters.Unobservable)),
		hold{reason: ReasonEtcdAlarm, detail: phrase.Name(alarm)}.onlyIf(alarm != "" && p.isStacked()),
		hold{reason: ReasonNoMemberList}.onlyIf(lacksList && p.isStacked()),
		holdOver(ReasonLastMachine, p.owned).onlyIf(p.replicas == 0),
	)
}

// deletionsBesideDeadVoters is stuck at once if a member may not leave, because another voter has died.
func (p *controlPlanePlanner) deletionsBesideDeadVoters() hold {
	h := p.deletions()
	for _, m := range p.where(filters.Deleting) {
		if p.quorum.MayLeave(m.Name).Allowed {
			continue
		}
		down := p.where(filters.And(p.isVoterDown, filters.Not(filters.Deleting)))
		if slices.ContainsFunc(down, p.isDeadVoter) || len(down) > 0 && h.reason == ReasonDeletionStuck {
			return hold{reason: ReasonDeletionStuck, about: append(down, m), variant: voterIsDead}
		}
		h.until = clock.Earliest(h.until, holdOver(ReasonGrace, filters.Select(down, p.isInGrace)).ending(p.graceEnds).until)
	}
	return h
}

// hostForReplacement holds a machine whose replacement would have no host, not even its own.
func (p *controlPlanePlanner) hostForReplacement(d due) hold {
	v := p.room.vacancy(p.owned)
	return p.room.lack().onlyIf(len(p.owned) <= p.replicas && v.free == 0 && !v.reused[d.machine.FailureDomain])
}

func (p *controlPlanePlanner) afterFallback(d due) hold { return p.fallback.onlyIf(d.isRollout()) }

func (p *controlPlanePlanner) retryLimits(d due) hold {
	retry := p.retries[d.machine]
	return gravest(
		hold{reason: ReasonRetryLimit, until: retry.RecheckAt}.onlyIf(retry.Reason == health.ReasonRetryLimit),
		hold{reason: ReasonRetryPeriod, until: retry.RecheckAt}.onlyIf(retry.Reason == health.ReasonRetryPeriod),
	)
}

func (p *controlPlanePlanner) budgets(d due) hold { return p.refusedBy(p.book.Full(d.claim())) }

func (p *controlPlanePlanner) othersJoining(d due) hold {
	return p.joins(besides(d.machine, p.joining))
}

// worstFirst holds a machine that serves, while another has a lower grade or no vote.
func (p *controlPlanePlanner) worstFirst(d due) hold {
	m := d.machine
	if !p.serves(m) {
		return hold{}
	}
	return gravest(
		holdOver(ReasonBrokenMachine, filters.Select(p.unsound, func(o *machine.Snapshot) bool { return p.grade(o) < p.grade(m) })),
		holdOver(ReasonEtcdMembership, p.voteless).onlyIf(!p.isVoteless(m)),
	)
}

// repairLimit keeps an outage from costing every server. A repair lasts until its replacement has started.
//
// Say every node looks down, while etcd is well. One machine goes. Its replacement votes, but its node looks
// down too. That machine is then repaired again and again, and no other is.
func (p *controlPlanePlanner) repairLimit(a agenda) test {
	unstarted := p.where(p.hasNotStarted)
	return func(d due) hold {
		m := d.machine
		if p.isVoterDown(m) || p.isVoteless(m) || d.cause == marked && !p.serves(m) {
			return hold{} // no replacement can be added until it has gone
		}
		isAhead := func(o *machine.Snapshot) bool {
			if d.cause == marked {
				return !p.hasNotStarted(m) && p.awaitsRepair(o) && a.isComing(o)
			}
			return (p.awaitsRepair(o) || p.serves(m)) && (!p.hasNotStarted(m) || state.Started(o).After(state.Started(m)))
		}
		ahead := filters.Select(unstarted, func(o *machine.Snapshot) bool { return p.grade(o) <= p.grade(m) && isAhead(o) })
		isMissing := d.cause == judged && !p.isStacked() && !p.hasNotStarted(m) && p.holes() > 0
		return gravest(holdOver(ReasonBrokenMachine, ahead), hold{reason: ReasonNeeded}.onlyIf(isMissing))
	}
}

func (p *controlPlanePlanner) keepQuorum(d due) hold {
	consentsToOutage := p.updates(d) && len(p.owned) == 1 && p.replicas == 1 && p.plan.DeleteFirst
	if ruling := p.ruling(d); !ruling.Allowed && !consentsToOutage {
		return hold{reason: ReasonQuorum, until: ruling.RecheckAt, words: ruling}
	}
	return hold{}
}

func (p *controlPlanePlanner) ruling(d due) health.Ruling {
	if p.updates(d) {
		return p.quorum.MayRestart(d.machine.Name)
	}
	return p.quorum.MayRemove(d.machine.Name)
}

// need holds a machine that the control plane cannot do without.
func (p *controlPlanePlanner) need(d due) hold {
	m, needed := d.machine, hold{reason: ReasonNeeded}
	switch others, warming := p.reliableBesides(m, p.isWorking), besides(m, p.warming); {
	case !p.isWorking(m), others >= p.replicas:
		return needed.onlyIf(p.serves(m) && len(p.owned) < p.replicas)
	case len(warming) > 0:
		return p.warmUps(warming)
	case others < p.replicas-1, len(p.owned) > p.replicas: // the step after this one would not bring it back
		return needed
	case p.updates(d):
		return hold{}
	case !p.quorum.MayAdd().Allowed:
		return needed
	}
	return p.hostForReplacement(d)
}

// brokenSpec keeps the old machines while an up-to-date one is broken. The new configuration may be the cause.
func (p *controlPlanePlanner) brokenSpec(a agenda) test {
	broken := holdOver(ReasonBrokenMachine, p.findBroken(a))
	return func(d due) hold {
		return broken.onlyIf(p.needsRollout(d.machine) && d.machine.Joined && !p.isSpare(d.machine) && !p.isCorrection(d))
	}
}

// findBroken returns the up-to-date machines that fail, and have no repair coming.
func (p *controlPlanePlanner) findBroken(a agenda) []*machine.Snapshot {
	return p.where(func(m *machine.Snapshot) bool {
		failing := p.isUnsound(m) || p.failsCheck(m) && !m.RepairExempt
		return failing && !p.needsReplacementFirst(m) && (!p.awaitsRepair(m) || !a.isComing(m))
	})
}

// isComing reports whether m is due, and no retry limit, breaker or budget stands in its way.
func (a agenda) isComing(m *machine.Snapshot) bool {
	return slices.ContainsFunc(a, func(e *entry) bool {
		return e.machine == m && !e.isRefused() && e.hold.reason != ReasonRetryLimit && e.hold.reason != ReasonRetryPeriod
	})
}

// passingFailure holds a machine that may only seem broken.
func (p *controlPlanePlanner) passingFailure(d due) hold {
	switch m := d.machine; {
	case p.isSound(m), p.isSpare(m), p.isCorrection(d):
	case slices.Contains(p.young, m) && p.hasNotStarted(m):
		return hold{reason: ReasonJoining, until: p.joinEnds(m)}
	case p.isInGrace(m):
		return hold{reason: ReasonGrace, until: p.graceEnds(m)}
	case !m.Joined: // its status may be the last to come back
		ends := clock.After(p.observedSince, p.plan.Grace)
		return hold{reason: ReasonGrace, until: ends}.onlyIf(p.now.Before(ends))
	case p.isVoterDown(m) && (state.OnlyMemberUnknown(m) || m.Etcd == machine.Healthy): // Since does not time this failure
		return hold{reason: ReasonUnobservable, variant: memberIsSilent}
	case !state.Failing(m) && !m.NodeDeleted:
		return hold{reason: ReasonUnobservable, detail: "the statuses of "}
	case m.Since.IsZero():
		return untimed(m)
	}
	return hold{}
}

func (p *controlPlanePlanner) standbyForUpdates(a agenda) test {
	return p.keepStandby(p.next(a), p.isSound)
}

// replacementFirst holds a sound machine while the control plane is below its target size.
func (p *controlPlanePlanner) replacementFirst(d due) hold {
	return hold{reason: ReasonNeeded}.onlyIf(!p.isNext(d))
}

// next returns the entries that a rule would take now, were there no gates.
func (p *controlPlanePlanner) next(a agenda) agenda {
	return a.where(func(e *entry) bool { return p.isNext(e.due) })
}
