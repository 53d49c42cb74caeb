package simulate

import (
	"slices"
)

func (d disruption) judgeFloor() error {
	_, unavailable := d.limits()
	floor, hadSurplus := d.stored.replicas-unavailable, d.surplus() > 0
	upToDateLeft := count(d.left, func(h *host) bool { return !h.object.Outdated })

	// The counts depend only on whether the victim needs proof, so each is made once.
	floorKept, spareKept := map[bool]bool{}, map[bool]bool{}
	for _, v := range d.victims {
		needsProof := d.needsProof(v)
		switch inService := d.isWell(v) && !v.isRestarting(); {
		case v.object.DeleteRequested && hadSurplus:
		case inService && !floorKept[needsProof]:
			if working := count(d.left, func(h *host) bool { return d.countsAgainst(v, h) && !h.isRestarting() }); working < floor {
				return d.broke(LawFloor, "%s %s leaves %d working, and the floor is %d", d.doing(), v, working, floor)
			}
			floorKept[needsProof] = true
		case inService, v.isMarked(), v.doomed, d.isCorrection(v), !v.awaitsRollout() && upToDateLeft >= d.stored.replicas:
		case !spareKept[needsProof]:
			if mayWork := count(d.left, func(h *host) bool { return h.object.Outdated || d.countsAgainst(v, h) }); mayWork < floor {
				return d.broke(LawDoubt, "%s only seems lost, and %s it leaves %d that may work, where the floor is %d", v, d.doing(), mayWork, floor)
			}
			spareKept[needsProof] = true
		}
	}
	return nil
}

// wave returns how many machines a slow start lets the rollout risk: as many as have shown the spec to work, and at least one.
func (r *run) wave() (size int, applies bool) {
	upToDate := count(r.hosts, func(h *host) bool {
		return !h.object.Outdated && r.works(h.seen.vitals) && !r.looksNew(h) && !h.renewedAt().Before(r.stored.specChanged)
	})
	return max(1, upToDate), r.Strict && r.slowStart && slices.ContainsFunc(r.hosts, func(h *host) bool { return h.isStaying() && h.awaitsRollout() })
}

// isSidelined reports whether h is down, and no part of the rollout: it is protected, or is outdated and passed over.
func (r *run) isSidelined(h *host) bool {
	return !r.hasWeight(h) && !h.object.Updating && (r.isProtected(h) || h.awaitsRollout() && (h.isSilent() || !r.isUpdatable(h) && !r.hasHostBeside(r.hosts)))
}

func (d disruption) judgeWave() error {
	wave, applies := d.wave()
	if !applies {
		return nil
	}
	if lacking := d.stored.replicas - count(d.left, d.hasWeight) - count(d.left, d.isSidelined); slices.ContainsFunc(d.victims, d.isOnlyRolled) && lacking > wave {
		return d.broke(LawFloor, "the pool lacks %d working machines, and its slow start allows %d", lacking, wave)
	}
	return nil
}
