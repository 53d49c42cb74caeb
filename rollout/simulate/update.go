package simulate

import (
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// An update is an update in place that is under way.
type update struct {
	spec     Fault // that the machine gets
	revision int   // of that spec

	stopsAt, ends time.Time // zero if they are not coming
}

// beginUpdate leaves the machine working for a moment, so that only its Updating flag gives it away.
func (r *run) beginUpdate(h *host) {
	h.object.Updating, h.object.UpdatedAt, h.tries = true, r.now, h.tries+1
	h.update = update{spec: r.spec, revision: r.revision, stopsAt: r.now.Add(min(rebootNotice, r.BootTime/2)), ends: r.now.Add(r.BootTime)}
}

// resumeUpdate takes up the update of a snapshot. One that is stuck already stays so.
func (r *run) resumeUpdate(m *machine.Snapshot) (u update) {
	if m.Updating && !r.isOverdue(m) {
		u.ends = r.now.Add(r.BootTime)
	}
	return u
}

func (r *run) isOverdue(m *machine.Snapshot) bool {
	return !m.UpdatedAt.IsZero() && !r.now.Before(m.UpdatedAt.Add(r.updateTimeout))
}

// endUpdate brings h back if nothing is in the way. Otherwise it is tried again at the next event.
func (r *run) endUpdate(h *host) {
	if !h.isStaying() || r.has(UpdateHangs, h) || r.isOff(h) {
		return
	}
	h.object.Updating, h.object.UpdatedAt, h.object.AwaitingRepair = false, r.now, false
	if !r.has(UpdateFallsBack, h) {
		h.object.Outdated, h.spec = h.update.revision != r.revision, h.update.spec
	}
	h.update = update{}
	r.startUp(h)
}
