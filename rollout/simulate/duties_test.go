package simulate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

// These plans do for themselves what a caller would otherwise do: they check health, and rebalance.

var ownCheck = &health.Check{FailingFor: 5 * time.Minute}

func checking(w *workers)    { w.Check = ownCheck }
func rebalancing(w *workers) { w.Rebalance = true }

func TestPlansOwnCheckRepairsAsMarksDo(t *testing.T) {
	const want = "-m3@5 +c@7 -new-1@17 +a@19 Settled"
	dead := strictly(under(fault{Kind: simulate.DomainDown, Domain: "c"}))
	assert.Equal(t, "-m3@5 +c@7 -new-1@17 +a@19 +c@77 -new-3@87 Settled", story(t, dead, with(plane(3, three), func(c *controlPlane) { c.Check = usualCheck })))
	assert.Equal(t, want, story(t, dead, with(pool(3, 1, 0, three), func(w *workers) { w.Check = usualCheck })))
	assert.Equal(t, "-m3@5 +c@7 -new-1@27 +a@29 Settled", story(t, dead, with(pool(3, 1, 0, three), checking)), "the join timeout is its startup timeout")
}

func TestPlansOwnCheckKnowsOfAnOutage(t *testing.T) {
	world := under(fault{Kind: simulate.Blind, For: time.Hour}, fault{Kind: simulate.DomainFull, Domain: "a", For: 65 * time.Minute})
	assert.Equal(t, "Settled", story(t, world, with(pool(2, 1, 0, "m1 in=a nodeless age=1m; m2 in=b"), checking)))
	assert.Zero(t, ownCheck.ObservedSince, "the caller's check is left alone")
}

func TestPlansOwnCheckRepairsAnUpdateThatHangs(t *testing.T) {
	world := strictly(under(fault{Kind: simulate.UpdateHangs, Machine: "m1"}))
	assert.Equal(t, "~m1@0 -m1@60 +a@62 Settled", story(t, world, with(fixedPool(1, 1, "m1 in=a outdated"), func(w *workers) { w.Check, w.Domains = ownCheck, abc[:1] })))
}

func TestBreakerIsAReasonToLeaveRepairs(t *testing.T) {
	plan := with(pool(3, 1, 0, "m1; m2 node-down since=1h; m3 node-down since=1h"), checking)
	plan.Breakers = []health.Breaker{{Name: "storm", MaxUnhealthy: health.Count(1)}}
	assert.Equal(t, "BreakerTripped", story(t, strictly(under()), plan))
	plan.Owned = sketch.Machines("m1; m2 repair-requested; m3 repair-requested")
	assert.Equal(t, "BreakerTripped", story(t, strictly(under()), plan))
}

func TestRebalanceReturnsToAZoneThatIsBack(t *testing.T) {
	world := strictly(under(fault{Kind: simulate.DomainDown, Domain: "c", For: 30 * time.Minute}))
	plan := with(pool(3, 1, 0, three), func(w *workers) { w.Check, w.Rebalance = usualCheck, true })
	assert.Equal(t, "-m3@5 +c@7 -new-1@17 +a@19 +c@77 -m1@82 Settled", story(t, world, plan))
}

func TestJudgeOfWhatAPlanDoesItself(t *testing.T) {
	const dead = "m1; m2 node-down since=5m; m3 node-down since=5m"
	const uneven = "m1 in=a; m2 in=a; m3 in=b"
	for _, c := range []struct {
		why    string
		trial  trial
		script string
		want   simulate.Law
	}{
		{"an unhealthy machine", on(with(pool(3, 0, 1, dead), checking)), "delete m2", ""},
		{"more of them than MaxUnavailable", on(with(pool(3, 0, 1, dead), checking)), "delete m2 m3", simulate.LawDoubt},
		{"which no budget loosens", on(limited(with(pool(3, 0, 1, dead), checking), budget(2))), "delete m2 m3", simulate.LawDoubt},
		{"one that is left alone", on(with(pool(3, 0, 1, dead), checking)), "none Degraded", simulate.LawProgress},
		{"one that is updating", on(with(pool(3, 0, 1, "m1; m2; m3 node-down since=9m updating"), checking)), "delete m3", simulate.LawChurn},

		{"a misplaced machine", on(with(pool(3, 0, 1, uneven+"; m4 in=c"), rebalancing)), "delete m1", ""},
		{"before its replacement", on(with(pool(3, 0, 1, uneven), rebalancing)), "delete m1", simulate.LawFloor},
		{"one whose domain is blank", on(with(pool(3, 0, 1, "m1; m2 in=a; m3 in=b"), rebalancing)), "delete m1", simulate.LawChurn},
		{"with no Rebalance", on(pool(3, 0, 1, uneven)), "delete m1", simulate.LawChurn},
		{"one that is well placed", on(with(pool(3, 0, 1, uneven), rebalancing)), "delete m3", simulate.LawChurn},
		{"one that is left alone", on(with(pool(3, 0, 1, uneven), rebalancing)), "none Settled", simulate.LawSpread},
	} {
		trace, err := c.trial(strictly(under()), c.script)
		assert.Equal(t, c.want, lawOf(t, err), "%s: %v\n%v", c.why, err, trace)
	}
}

func TestJudgeSeesAPlansOwnCheckActTooSoon(t *testing.T) {
	world := under(fault{Kind: simulate.Blip, Machine: "m1", For: 4 * time.Minute})
	plan := with(pool(3, 1, 0, three), checking)
	require.Equal(t, "Settled", story(t, world, plan))

	_, err := world.Workers(plan, func(plan workers, at time.Time) (rollout.Step, error) {
		plan.Check.FailingFor = time.Minute
		return plan.Next(at)
	})
	assert.Equal(t, simulate.LawDoubt, lawOf(t, err))
}
