package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/selection"
)

const down = " Ready=Unknown/30m"

func budget(limit health.Limit) health.Repairs {
	return health.Repairs{Budgets: []health.Budget{{Name: "budget", Max: limit, Rounding: health.RoundUp}}}
}

func breaker(low, high health.Limit) health.Repairs {
	return health.Repairs{Breakers: []health.Breaker{{Name: "breaker", MinUnhealthy: low, MaxUnhealthy: high}}}
}

// neverTrips takes the place of the default breaker, in tests of something else.
var neverTrips = []health.Breaker{{Name: "never", MaxUnhealthy: health.Percent(100)}}

type repairCase struct {
	why                          string
	check                        health.Check
	repairs                      health.Repairs
	machines                     string
	unhealthy, started, deferred string
}

func runRepairs(t *testing.T, cases []repairCase) {
	for _, c := range cases {
		t.Run(c.why, func(t *testing.T) {
			if len(c.repairs.Breakers) == 0 {
				c.repairs.Breakers = neverTrips
			}
			verdicts := judge(t, c.check, c.machines).Verdicts
			admission, err := c.repairs.Admit(verdicts)
			require.NoError(t, err)
			var unhealthy, deferred []string
			for _, v := range verdicts {
				if v.State == health.Unhealthy {
					unhealthy = append(unhealthy, v.Machine.Name)
				}
			}
			for _, d := range admission.Deferred {
				deferred = append(deferred, d.Machine.Name+":"+d.By)
			}
			assert.Equal(t, c.unhealthy, strings.Join(unhealthy, " "))
			assert.Equal(t, c.started, sketch.Names(admission.Started...))
			assert.Equal(t, c.deferred, strings.Join(deferred, " "))
		})
	}
}

// These scenarios are faults that hand-written controllers have had.
// The expected answers are model-labelled.
func TestRepairIncidents(t *testing.T) {
	var zero health.Limit
	diskOnly := health.Check{NodeConditions: []health.Timeout{{Type: "DiskFault", Status: "True", After: 5 * time.Minute}}}
	runRepairs(t, []repairCase{
		{"five are down and there are two slots", usual, budget(health.Percent(20)),
			"m0" + down + "; m1" + down + "; m2" + down + "; m3" + down + "; m4" + down + "; m5; m6; m7; m8; m9",
			"m0 m1 m2 m3 m4", "m0 m1", "m2:budget m3:budget m4:budget"},
		{"a percentage of a small pool rounds to zero", usual, breaker(zero, health.Percent(20)),
			"m1; m2" + down + "; m3",
			"m2", "", "m2:breaker"},
		{"unless it has a minimum of one", usual, breaker(zero, health.Percent(20).AtLeastOne()),
			"m1; m2" + down + "; m3",
			"m2", "m2", ""},
		{"an outage freezes repairs, and hides no verdict", usual, breaker(zero, health.Percent(60)),
			"m1" + down + "; m2" + down + "; m3" + down + "; m4" + down + "; m5",
			"m1 m2 m3 m4", "", "m1:breaker m2:breaker m3:breaker m4:breaker"},
		{"a repair that is draining uses a slot", usual, budget(health.Count(2)),
			"m1 deleting awaiting" + down + "; m2" + down + "; m3" + down + "; m4; m5",
			"m1 m2 m3", "m2", "m3:budget"},
		{"a paused machine survives maintenance", usual, health.Repairs{},
			"m1 exempt" + down + "; m2" + down + "; m3",
			"m1 m2", "m2", "m1:"},
		{"the startup timeout can be switched off", diskOnly, health.Repairs{},
			"m1 nodeless age=4h; m2 DiskFault=True/9m; m3 DiskFault=True/2m; m4",
			"m2", "m2", ""},
	})
}

func TestRepairRules(t *testing.T) {
	one, two := health.Count(1), health.Count(2)
	with := func(r health.Repairs, change func(*health.Repairs)) health.Repairs {
		change(&r)
		return r
	}
	countJoining := with(budget(one), func(r *health.Repairs) { r.Budgets[0].CountNotJoined = true })
	runRepairs(t, []repairCase{
		{"three pools, one per zone, draw on one budget", usual,
			health.Repairs{Budgets: []health.Budget{{Name: "zone a", Scope: filters.InDomain("a"), Max: one}, {Name: "fleet", Max: two}}},
			"a1 in=a" + down + "; a2 in=a" + down + "; a3 in=a; a4 in=a; b1 in=b" + down + "; c1 in=c" + down,
			"a1 a2 b1 c1", "a1 b1", "a2:zone a c1:fleet"},
		{"a breaker stops its own scope only", usual,
			health.Repairs{Breakers: []health.Breaker{{Name: "zone a", Scope: filters.InDomain("a"), MaxUnhealthy: health.Percent(50)}}},
			"a1 in=a" + down + "; b1 in=b" + down + "; b2 in=b", "a1 b1", "b1", "a1:zone a"},
		{"and counts its own scope only", usual,
			health.Repairs{Breakers: []health.Breaker{{Name: "zone a", Scope: filters.InDomain("a"), MaxUnhealthy: one}}},
			"a1 in=a" + down + "; b1 in=b" + down, "a1 b1", "a1 b1", ""},
		{"a breaker counts a suspect", usual, breaker(one, one), "m1" + down + "; m2 Ready=False/1m", "m1", "", "m1:breaker"},
		{"and what cannot be seen", usual, breaker(one, one), "m1" + down + "; m2 unobservable", "m1", "", "m1:breaker"},
		{"a range has a lower bound", usual, breaker(two, two), "m1" + down, "m1", "", "m1:breaker"},
		{"its bounds are inclusive", usual, breaker(one, one), "m1" + down, "m1", "m1", ""},
		{"bounds in different units may cross", usual, breaker(health.Percent(50), one), "m1" + down, "m1", "m1", ""},
		{"a budget can round up", usual, budget(health.Percent(1)), "m1" + down, "m1", "m1", ""},
		{"a repair asked for comes first", usual, budget(one), "m1" + down + "; m2 repair-requested", "m1 m2", "m2", "m1:budget"},
		{"but after one admitted before", usual, budget(one), "m1 repair-requested; m2 awaiting" + down, "m1 m2", "m2", "m1:budget"},
		{"the policy can be set", usual, with(budget(one), func(r *health.Repairs) { r.Policy = selection.Workers(selection.Newest) }),
			"m1" + down + "; m2" + down, "m1 m2", "m2", "m1:budget"},
		{"and its domains", usual, with(budget(one), func(r *health.Repairs) { r.Domains = []string{"a"} }),
			"m1 in=a" + down + "; m2 in=z" + down, "m1 m2", "m2", "m1:budget"},
		{"a working machine that awaits repair gives way to a dead one", usual, budget(one),
			"m1 awaiting repair-requested; m2 node-down" + down, "m1 m2", "m2", "m1:budget"},
		{"also if it is a peer", usual, with(budget(one), func(r *health.Repairs) { r.Peers = sketch.Machines("p awaiting") }),
			"m1 node-down" + down, "m1", "m1", ""},
		{"a broken worker does not, whatever its statuses", usual, budget(one), "m1 worker awaiting" + down + "; m2 nodeless", "m1 m2", "m1", "m2:budget"},
		{"a live voter gives way to a dead one", usual, budget(one), "m1 api-down awaiting" + down + "; m2 dead" + down, "m1 m2", "m2", "m1:budget"},
		{"and to one that may be dead", usual, budget(one), "m1 api-down awaiting" + down + "; m2 nodeless", "m1 m2", "m2", "m1:budget"},
		{"as does a dead one", usual, budget(one), "m1 dead awaiting" + down + "; m2 nodeless", "m1 m2", "m2", "m1:budget"},
		{"a server that serves gives way to one that does not", usual, budget(one), "m1 degraded awaiting" + down + "; m2 api-down" + down, "m1 m2", "m2", "m1:budget"},
		{"also with external etcd", usual, budget(one), "m1 no-etcd degraded awaiting" + down + "; m2 no-etcd api-down" + down, "m1 m2", "m2", "m1:budget"},
		{"and to one that has not joined", usual, budget(one), "m1 no-etcd degraded awaiting" + down + "; m2 nodeless", "m1 m2", "m2", "m1:budget"},
		{"a sound server gives way to a degraded one", usual, budget(one), "m1 awaiting Ready=Unknown/1h; m2 degraded Ready=Unknown/1h", "m1 m2", "m2", "m1:budget"},
		{"a requested repair gives way to a broken server", usual, budget(one), "m1 repair-requested awaiting; m2 api-down" + down, "m1 m2", "m2", "m1:budget"},
		{"an update uses a slot", usual, budget(one), "m1 updating; m2" + down, "m2", "", "m2:budget"},
		{"nor when a breaker is over it", usual,
			with(budget(one), func(r *health.Repairs) { r.Breakers = []health.Breaker{{Name: "a", Scope: filters.InDomain("a")}} }),
			"m1 in=a awaiting" + down + "; m2" + down, "m1 m2", "", "m1:a m2:budget"},
		{"one that cannot be seen takes no slot", usual, budget(one), "m1 awaiting unobservable; m2" + down, "m2", "m2", ""},
		{"a breaker can count a deleting machine", usual, with(breaker(one, one), func(r *health.Repairs) { r.Breakers[0].CountDeleting = true }),
			"m1 deleting; m2" + down, "m2", "", "m2:breaker"},
		{"which it otherwise does not", usual, breaker(one, one), "m1 deleting; m2" + down, "m2", "m2", ""},
		{"a reboot holds a slot", usual, budget(one), "m1 repairing" + down + "; m2" + down, "m1 m2", "", "m2:budget"},
		{"so does a peer that awaits repair", usual, with(budget(one), func(r *health.Repairs) { r.Peers = sketch.Machines("p awaiting") }),
			"m1" + down, "m1", "", "m1:budget"},
		{"but not an exempt machine", usual, budget(one), "m1 awaiting exempt; m2" + down, "m2", "m2", ""},
		{"a joining machine holds none", usual, budget(one), "m1 nodeless age=1m; m2" + down, "m2", "m2", ""},
		{"unless the budget says so", usual, countJoining, "m1 nodeless age=1m; m2" + down, "m2", "", "m2:budget"},
		{"nor past the join timeout", health.Check{}, with(countJoining, func(r *health.Repairs) { r.Now = now }),
			"m1 nodeless age=20m; m2 node-deleted", "m2", "m2", ""},
		{"and never once it has failed", usual, countJoining, "m1 nodeless exempt; m2 nodeless", "m1 m2", "m2", "m1:"},
	})
}

func TestAdmissionSentences(t *testing.T) {
	admission, err := breaker(health.Count(3), health.Count(5)).Admit(judge(t, usual, "m1 exempt"+down+"; m2"+down).Verdicts)
	require.NoError(t, err)
	assert.Equal(t, "No repair starts; defer m1 and m2.", admission.String())
	assert.Equal(t, "The repair of m1 is deferred: it is exempt.", admission.Deferred[0].String())
	assert.Equal(t, "The repair of m2 is deferred: breaker breaker counts 2 machines not healthy, and allows 3 to 5.", admission.Deferred[1].String())
	assert.Equal(t, "No repair starts.", health.Admission{}.String())
}

func TestRepairsBadInput(t *testing.T) {
	minus, zero := health.Count(-1), health.Limit{}
	for want, repairs := range map[string]health.Repairs{
		`health: budget "budget": Max: limit -1 is negative`: budget(minus),
		"MinUnhealthy: limit -1 is negative":                 breaker(minus, zero),
		"MaxUnhealthy: limit -1 is negative":                 breaker(zero, minus),
		"MinUnhealthy 5 is above MaxUnhealthy 3":             breaker(health.Count(5), health.Count(3)),
		`budget Name "b" is empty or repeated`:               {Budgets: []health.Budget{{Name: "b"}, {Name: "a"}, {Name: "b"}}},
		`budget Name "a" is empty or repeated`:               {Budgets: []health.Budget{{Name: "a"}, {Name: "a"}}},
		`breaker Name "" is empty or repeated`:               {Breakers: []health.Breaker{{}}},
		`"m1" appears twice`:                                 {Peers: sketch.Machines("m1")},
	} {
		admission, err := repairs.Admit(judge(t, usual, "m1"+down).Verdicts)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, admission.Started)
	}
}

// The owner of a marked machine replaces it, whether or not this check judged it.
func TestMachinesThatAwaitRepairUseSlots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, slots := fleets().Draw(t, "machines"), rapid.IntRange(0, 4).Draw(t, "slots")
		repairs := budget(health.Count(slots))
		repairs.Peers = sketch.Machines("p1 node-down awaiting; p2 node-down awaiting")[:rapid.IntRange(0, 2).Draw(t, "peers")]
		report, err := usual.Judge(machines, now)
		require.NoError(t, err)
		admission, err := repairs.Admit(report.Verdicts)
		require.NoError(t, err)
		if slices.ContainsFunc(admission.Started, filters.Not(filters.AwaitingRepair)) {
			require.LessOrEqual(t, len(admission.Started)+len(repairs.Peers), slots)
		}
	})
}

func TestNoBudgetIsOverdrawn(t *testing.T) {
	scopes := rapid.SampledFrom([]filters.Func{filters.And(), filters.InDomain("a"), filters.InDomain("a", "")})
	limits := rapid.OneOf(rapid.Map(rapid.IntRange(0, 4), health.Count), rapid.Map(rapid.IntRange(0, 100), health.Percent))
	rapid.Check(t, func(t *rapid.T) {
		machines := fleets().Draw(t, "machines")
		var repairs health.Repairs
		for i := range rapid.IntRange(0, 3).Draw(t, "budgets") {
			repairs.Budgets = append(repairs.Budgets, health.Budget{Name: fmt.Sprint(i), Scope: scopes.Draw(t, "scope"), Max: limits.Draw(t, "max")})
		}
		for i := range rapid.IntRange(0, 1).Draw(t, "breakers") {
			repairs.Breakers = append(repairs.Breakers, health.Breaker{Name: fmt.Sprint(i), Scope: scopes.Draw(t, "scope"), MaxUnhealthy: limits.Draw(t, "max")})
		}
		report, err := usual.Judge(machines, now)
		require.NoError(t, err)
		admission, err := repairs.Admit(report.Verdicts)
		require.NoError(t, err)

		for _, b := range repairs.Budgets {
			slots, err := b.Max.Of(filters.Count(machines, b.Scope), health.RoundDown)
			require.NoError(t, err)
			held := filters.Count(machines, filters.And(b.Scope, filters.Or(filters.Deleting, filters.Repairing)))
			require.LessOrEqual(t, filters.Count(admission.Started, b.Scope)+admission.Room[b.Name], max(0, slots-held))
		}

		// Verdicts never depend on a budget, and every one that calls for a repair gets an answer.
		after, err := usual.Judge(machines, now)
		require.NoError(t, err)
		require.Equal(t, after, report)
		var due []*machine.Snapshot
		for _, v := range report.Verdicts {
			if v.State == health.Unhealthy && !v.Machine.Deleting && !v.Machine.Repairing {
				due = append(due, v.Machine)
			}
		}
		answered := slices.Clone(admission.Started)
		for _, d := range admission.Deferred {
			answered = append(answered, d.Machine)
			require.True(t, d.Reason != health.ReasonBudgetFull || admission.Room[d.By] == 0, "deferred with room left")
		}
		require.ElementsMatch(t, due, answered)

		// Asking again, in any order and with the starts marked, starts nothing more.
		for _, m := range admission.Started {
			m.AwaitingRepair = true
		}
		slices.Reverse(repairs.Budgets)
		again, err := repairs.Admit(rapid.Permutation(append(report.Verdicts, health.Verdict{})).Draw(t, "order"))
		require.NoError(t, err)
		require.Subset(t, due, again.Started)
		require.False(t, slices.ContainsFunc(again.Started, filters.Not(filters.AwaitingRepair)), "%v, then %v", admission, again)
	})
}

func TestRepairsHaveAJoinTimeout(t *testing.T) {
	repairs := health.Repairs{Budgets: []health.Budget{{Name: "b", Max: health.Count(1), CountNotJoined: true}}, Breakers: neverTrips, Now: now}
	verdicts := judge(t, health.Check{}, "m1 node-deleted; new nodeless age=30m").Verdicts
	for timeout, started := range map[time.Duration]string{0: "m1", time.Hour: ""} {
		repairs.JoinTimeout = timeout
		admission, err := repairs.Admit(verdicts)
		require.NoError(t, err)
		assert.Equal(t, started, sketch.Names(admission.Started...))
	}
	repairs.JoinTimeout = -1
	_, err := repairs.Admit(verdicts)
	assert.ErrorContains(t, err, "JoinTimeout -1ns is negative")
}
