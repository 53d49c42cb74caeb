package rollout

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// A plan is a [ControlPlane] or [Workers].
type plan interface {
	decide(now time.Time) (decision, error)
}

// A decision is a step, and the holds behind it.
type decision struct {
	*pool
	step Step
	due  agenda // of two entries for one machine, the first speaks for it
}

func decide(p plan, now time.Time) (decision, error) {
	d, err := p.decide(now)
	if err != nil {
		return decision{}, fmt.Errorf("rollout: %w", err)
	}
	return d, nil
}

func creation(domains []string, replaced []*machine.Snapshot) Step {
	step := gravest(holdOver(ReasonReplacement, replaced), hold{reason: ReasonScaleUp}).step(time.Time{})
	step.Domains = domains
	return step
}

func deletion(reason Reason, victims ...*machine.Snapshot) Step {
	return Step{Action: Delete, Reason: reason, Repair: reason == ReasonRepair, Machines: victims}
}
