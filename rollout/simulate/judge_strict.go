package simulate

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
)

// judgeStrictly checks what only a strict world asks of a disruption.
func (d disruption) judgeStrictly() error {
	if !d.Strict {
		return nil
	}
	if i := slices.IndexFunc(d.victims, d.mustFinishItsUpdate); i >= 0 {
		return d.broke(LawChurn, "%s is deleted in the middle of its update", d.victims[i])
	}
	if d.isConsentedOutage() {
		return nil
	}
	return cmp.Or(d.judgeWarmUp(), d.judgeWave(), d.judgeSurge(), d.judgeSurplus(), d.judgeOrder())
}

func (d disruption) judgeOrder() error {
	if i := slices.IndexFunc(d.victims, d.isOnlyRolled); i >= 0 && d.isBehind((*host).isUnfinished) {
		return d.broke(LawValid, "%s is rolled ahead of its control plane", d.victims[i])
	}
	return nil
}

// isOnlyRolled reports whether v works, and nothing but the rollout has a cause to take it.
func (d disruption) isOnlyRolled(v *host) bool {
	return v.awaitsRollout() && d.isWell(v) && !v.isRestarting() && !v.object.DeleteRequested &&
		!slices.ContainsFunc(d.kindsOf(v), func(kind health.Kind) bool { return kind != health.KindRollout })
}

func (d disruption) mustFinishItsUpdate(v *host) bool {
	return v.object.Updating && !v.isMarked() && d.surplus() <= 0
}

func (r *run) isProtected(h *host) bool { return r.protected != nil && r.protected(h.shown) }

// looksNew reports whether h seems to be in its first MinReady of work. A machine that began
// to work long after its creation cannot be told from an old one that has blipped.
func (r *run) looksNew(h *host) bool {
	since := clock.Latest(h.seen.since, h.renewedAt())
	return r.now.Before(since.Add(r.minReady)) && (!h.object.Outdated || since.Before(h.renewedAt().Add(max(r.joinTimeout, r.minReady))))
}

// warmUp returns the MinReady that applies now. A control plane has none outside a rollout.
func (r *run) warmUp() time.Duration {
	if r.controlPlane && !slices.ContainsFunc(r.hosts, func(h *host) bool { return h.object.Outdated }) {
		return 0
	}
	return r.minReady
}

func (d disruption) judgeWarmUp() error {
	if d.warmUp() == 0 {
		return nil
	}
	proven := count(d.left, func(h *host) bool { return d.hasWeight(h) && (!d.looksNew(h) || !d.isUnproven(h)) })
	_, unavailable := d.limits()
	for _, v := range d.victims {
		needed := d.stored.replicas - unavailable
		if d.controlPlane && v.isMarked() {
			needed = d.stored.replicas - 1
		}
		hasProved := d.isWell(v) && !v.isRestarting() && !d.looksNew(v) && !d.isUnproven(v)
		if hasProved && proven < needed && (!v.object.DeleteRequested || d.surplus() <= 0) {
			return d.broke(LawWarmUp, "%s has proved itself, and leaves %d that have, where %d must stay", v, proven, needed)
		}
	}
	return nil
}

// judgeSurge checks that a control plane gives up a machine that serves only if it cannot add one first.
func (d disruption) judgeSurge() error {
	if !d.controlPlane || d.deleteFirst && d.stored.replicas > 1 || d.surplus() > 0 || !d.mayCreate() || !all(d.left, d.isWell) {
		return nil
	}
	if i := slices.IndexFunc(d.victims, func(v *host) bool { return !v.isMarked() }); i >= 0 {
		return d.broke(LawFloor, "%s still serves, and its replacement could have come first", d.victims[i])
	}
	return nil
}

// judgeSurplus checks that no replacement is taken for surplus.
func (d disruption) judgeSurplus() error {
	surge, _ := d.limits()
	replaced := min(surge, count(d.left, func(h *host) bool { return h.isMarked() && !h.isRestarting() && !d.isProtected(h) }))
	for _, v := range d.victims {
		switch {
		case d.isSound(v) && len(d.left)-replaced < d.stored.replicas:
			return d.broke(LawChurn, "%s works, and goes in the place of a machine that awaits repair", v)
		case v.madeAt.Equal(d.now) && !v.isMarked():
			return d.broke(LawChurn, "%s is deleted as soon as it is created", v)
		}
	}
	return nil
}
