package health_test

import (
	"fmt"
	"log"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// worker returns a machine whose node's Ready condition has had the status for some time.
func worker(name, zone, ready string, since time.Duration) *machine.Snapshot {
	return &machine.Snapshot{
		Name: name, FailureDomain: zone, Joined: true,
		NodeConditions: []machine.Condition{{Type: "Ready", Status: ready, Since: now.Add(-since)}},
	}
}

// Five of ten machines are down, and 20% may be repaired at once.
func Example() {
	var machines []*machine.Snapshot
	for i := range 5 {
		machines = append(machines, worker(fmt.Sprint("down", i), "", "Unknown", time.Hour), worker(fmt.Sprint("up", i), "", "True", time.Hour))
	}

	check := health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "Unknown", After: 5 * time.Minute}}}
	report, err := check.Judge(machines, now)
	if err != nil {
		log.Fatal(err)
	}
	repairs := health.Repairs{Budgets: []health.Budget{{Name: "pool", Max: health.Percent(20)}}}
	admission, err := repairs.Admit(report.Verdicts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(admission)
	fmt.Println(admission.Deferred[0])
	// Output:
	// Repair down0 and down1; defer down2, down3 and down4.
	// The repair of down2 is deferred: budget pool allows 2 at once, and has 0 under way and 2 kept for down0 and down1.
}

func ExampleCheck_Judge() {
	check := health.Check{NodeConditions: []health.Timeout{{Type: "Ready", Status: "False", After: 5 * time.Minute}}}
	report, err := check.Judge([]*machine.Snapshot{
		worker("m1", "", "True", time.Hour),
		worker("m2", "", "False", time.Minute),
		worker("m3", "", "False", time.Hour),
	}, now)
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range report.Verdicts {
		fmt.Println(v.Machine.Name, v.State)
	}
	fmt.Println("look again in", report.RecheckAt.Sub(now))
	// Output:
	// m1 healthy
	// m2 suspect
	// m3 unhealthy
	// look again in 4m0s
}

// Three pools, one per zone, draw on one budget, and zone c has a breaker.
func ExampleRepairs_Admit() {
	var verdicts []health.Verdict
	for _, zone := range []string{"a", "b", "c"} {
		report, err := usual.Judge([]*machine.Snapshot{worker(zone+"1", zone, "False", time.Hour)}, now)
		if err != nil {
			log.Fatal(err)
		}
		verdicts = append(verdicts, report.Verdicts...)
	}
	admission, err := health.Repairs{
		Budgets:  []health.Budget{{Name: "fleet", Max: health.Count(1)}},
		Breakers: []health.Breaker{{Name: "zone-c", Scope: filters.InDomain("c"), MaxUnhealthy: health.Percent(50)}},
	}.Admit(verdicts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(admission.Started[0].Name, "starts; room left:", admission.Room)
	for _, d := range admission.Deferred {
		fmt.Println(d.Machine.Name, d.Reason, d.By)
	}
	// Output:
	// a1 starts; room left: map[fleet:0]
	// b1 BudgetFull fleet
	// c1 BreakerTripped zone-c
}

func ExampleLimit_Of() {
	var maxInFlight int32 = 2
	fmt.Println(health.Count(maxInFlight).Of(3, health.RoundDown))
	fmt.Println(health.Percent(20).Of(3, health.RoundDown))
	fmt.Println(health.Percent(20).AtLeastOne().Of(3, health.RoundDown))
	// Output:
	// 2 <nil>
	// 0 <nil>
	// 1 <nil>
}

func ExampleParseLimit() {
	fmt.Println(health.ParseLimit("20%"))
	// Output: 20% <nil>
}

func ExampleParseRange() {
	fmt.Println(health.ParseRange("[3-5]"))
	fmt.Println(health.ParseRange("[5-3]"))
	// Output:
	// 3 5 <nil>
	// 0 0 health: range "[5-3]" ends below its start
}

func ExampleRetryLimits_MayRepair() {
	limits := health.RetryLimits{RetryPeriod: 10 * time.Minute}
	last := health.Attempt{Machine: "m1", At: now.Add(-4 * time.Minute)}
	retry, err := limits.MayRepair("m2", last, now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(retry)
	// Output: m2 may not be repaired before 2026-06-01T00:06:00Z: the last attempt is too recent.
}

func ExampleControlPlane_Quorum() {
	member := func(name string, etcd machine.Status) *machine.Snapshot {
		return &machine.Snapshot{Name: name, Joined: true, APIServer: machine.Healthy, Etcd: etcd}
	}
	owned := []*machine.Snapshot{member("m1", machine.Healthy), member("m2", machine.Healthy), member("m3", machine.Unhealthy)}

	quorum, err := health.ControlPlane{Owned: owned}.Quorum(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(quorum.MayRemove("m1"))
	fmt.Println(quorum.MayRemove("m3").Allowed, quorum.MayAdd().Allowed, quorum.Successor("m1").Name)
	// Output:
	// m1 may not be removed: etcd has 2 of 3 voters up (m3 is down), so it would lose its quorum.
	// true false m2
}

// A controller with plans of its own asks the budgets directly. Each zone may lose one machine at a time.
func ExampleLedger_Admit() {
	machines := []*machine.Snapshot{worker("a1", "a", "True", time.Hour), worker("a2", "a", "True", time.Hour), worker("b1", "b", "True", time.Hour)}
	perZone := health.Budget{
		Name: "zone", Kinds: []health.Kind{health.KindRollout}, Max: health.Count(1),
		Per: func(m *machine.Snapshot) string { return m.FailureDomain },
	}
	var wanted []health.Disruption
	for _, m := range machines {
		wanted = append(wanted, health.Disruption{Machine: m, Kind: health.KindRollout})
	}

	admission, err := health.Ledger{Machines: machines, Budgets: []health.Budget{perZone}}.Admit(wanted, now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(admission)
	fmt.Println(admission.Deferred[0])
	// Output:
	// Disrupt a1 and b1; defer a2.
	// The replacement of a2 is deferred: budget zone for a allows 1 at once, and has 0 under way and 1 kept for a1.
}

// With one of four voters down, a second may go. But it may not restart, because it would keep its vote.
func ExampleQuorum_MayRestart() {
	var owned []*machine.Snapshot
	for _, name := range []string{"a", "b", "c", "d"} {
		owned = append(owned, &machine.Snapshot{Name: name, Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy})
	}
	owned[3].Etcd = machine.Unhealthy

	quorum, err := health.ControlPlane{Owned: owned}.Quorum(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(quorum.MayRemove("a"))
	fmt.Println(quorum.MayRestart("a"))
	// Output:
	// a may be removed: etcd has 3 of 4 voters up (d is down), and keeps its quorum.
	// a may not be restarted: etcd has 3 of 4 voters up (d is down), so it would lose its quorum.
}

// The drain of a is over. Its member may leave, and b takes over as the leader.
func ExampleQuorum_MayLeave() {
	owned := []*machine.Snapshot{
		{Name: "a", Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy, Deleting: true},
		{Name: "b", Joined: true, APIServer: machine.Healthy, Etcd: machine.Healthy},
	}
	quorum, err := health.ControlPlane{Owned: owned}.Quorum(now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(quorum.MayLeave("a").Allowed, quorum.Successor("a").Name)
	// Output: true b
}
