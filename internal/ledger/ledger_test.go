package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/internal/state"
	"github.com/machinepolicy/machinepolicy/machine"
)

var view = ledger.View{Now: sketch.Now, JoinTimeout: 20 * time.Minute, Finding: func(*machine.Snapshot) state.Finding { return state.NotJudged }}

func atMost(n int) ledger.Share { return func(int) int { return n } }

func zone(m *machine.Snapshot) string { return m.FailureDomain }

func open(b ledger.Budget, machines string) (ledger.Book, []*machine.Snapshot) {
	all := sketch.Machines(machines)
	b.Name = "b"
	return ledger.Open([]ledger.Budget{b}, nil, all, view), all
}

func repair(m *machine.Snapshot) ledger.Claim { return ledger.Claim{Machine: m, Kind: ledger.Repair} }

func TestAQueueLeavesItsBookAsItIs(t *testing.T) {
	book, m := open(ledger.Budget{Max: atMost(2), CountUnavailable: true}, "m0 node-down; m1; m2")
	queue := book.Queue()
	for _, taken := range []int{0, 0, 1} {
		require.Nil(t, queue.Admit(repair(m[taken])))
	}
	assert.Equal(t, "The repair of m2 is deferred: budget b allows 2 at once, and has 0 under way and 2 kept for m0 and m1.", queue.Admit(repair(m[2])).String())
	assert.Equal(t, map[string]int{"b": 0}, queue.Room())
	assert.Equal(t, map[string]int{"b": 1}, book.Queue().Room())
	assert.Nil(t, book.Full(repair(m[2])))
}

func TestAStartedMachineKeepsItsSlotInEveryBudget(t *testing.T) {
	shared, m := open(ledger.Budget{Group: ledger.Group{Scope: filters.InDomain("")}, Kinds: []string{ledger.Repair}, Max: atMost(1)}, "m0; m1; m2 in=z")
	book := ledger.Book{}.With(shared)
	assert.True(t, book.HasSlots())
	assert.False(t, book.Limits(ledger.Claim{Machine: m[0], Kind: ledger.Rollout}))
	shared.Start(m[:1])
	assert.NotNil(t, book.Full(repair(m[1])))
	assert.Nil(t, book.Full(repair(m[2])), "it is out of scope")
}

func TestASentenceNamesOnlyAFewMachines(t *testing.T) {
	book, m := open(ledger.Budget{Max: atMost(7)}, "m0; m1; m2; m3; m4; m5; m6; m7")
	book.Start(m[:7])
	assert.Contains(t, book.Full(repair(m[7])).String(), "7 kept for m0, m1, m2, m3, m4 and 2 more.")
}

func TestUpdatesDoNotBlockEachOthersRepair(t *testing.T) {
	book, m := open(ledger.Budget{Kinds: []string{ledger.Repair, ledger.ScaleDown}, Max: atMost(1)}, "m0 updating; m1 updating")
	queue := book.Queue()
	assert.NotNil(t, queue.Admit(ledger.Claim{Machine: m[0], Kind: ledger.ScaleDown}))
	assert.Nil(t, queue.Admit(repair(m[0])))
	assert.NotNil(t, queue.Admit(repair(m[1])))
}

func TestExpectedMachinesUseTheirPoolsAccounts(t *testing.T) {
	book, m := open(ledger.Budget{Group: ledger.Group{Per: zone}, Max: atMost(2), CountNotJoined: true}, "a1 in=a; a2 in=a; b1 in=b; b2 in=b nodeless age=1m")
	book.Expect(1, m[:2])
	assert.Nil(t, book.Full(repair(m[0])), "one pool counts once")
	book.Expect(1, m[:1])
	assert.NotNil(t, book.Full(repair(m[0])))
	assert.Nil(t, book.Full(repair(m[2])))
	assert.Equal(t, map[string]int{"b/a": 2, "b/b": 1}, book.Queue().Room())

	book, m = open(ledger.Budget{Max: atMost(1), CountNotJoined: true}, "m0")
	book.Expect(1, nil)
	assert.NotNil(t, book.Full(repair(m[0])), "an empty pool counts in a budget for all")
}

func TestWhoIsJoiningAndWhoIsDown(t *testing.T) {
	all := sketch.Machines(`well; new nodeless age=5m; late nodeless age=20m; failed nodeless check-failed age=1m
		back node-down updated=1m; lost node-down updated=20m; busy node-down updating; gone deleting; unseen unobservable`)
	alone := ledger.Group{Per: func(m *machine.Snapshot) string { return m.Name }}
	book := ledger.Open([]ledger.Budget{{Group: alone, Max: atMost(1), CountNotJoined: true}}, []ledger.Breaker{{Group: alone, Max: atMost(0)}}, all, view)
	usesSlot := func(m *machine.Snapshot) bool { return book.Queue().Room()["/"+m.Name] == 0 }
	isDown := func(m *machine.Snapshot) bool {
		return book.Tripped(ledger.Claim{Machine: m, Kind: ledger.Rollout}) != nil
	}
	assert.Equal(t, "new back busy gone", sketch.Names(filters.Select(all, usesSlot)...))
	assert.Equal(t, "late failed lost unseen", sketch.Names(filters.Select(all, isDown)...))
	assert.Equal(t, sketch.Now.Add(15*time.Minute), book.ChangesAt())
}

func TestOnlyARepairHasALowerBound(t *testing.T) {
	m := sketch.Machines("a1 in=a; b1 in=b deleting; z1 in=z")
	breaker := ledger.Breaker{Group: ledger.Group{Name: "x", Scope: filters.InDomain("a", "b"), Per: zone}, Min: atMost(1), Max: atMost(1), CountDeleting: true}
	other := ledger.Breaker{Group: ledger.Group{Name: "y"}, Min: atMost(0), Max: atMost(0)}
	book := ledger.Open(nil, []ledger.Breaker{other, breaker}, m, view)
	assert.Equal(t, "The repair of a1 is deferred: breaker x for a counts 0 machines not healthy, and allows 1 to 1.", book.Tripped(repair(m[0])).String())
	assert.Nil(t, book.Tripped(ledger.Claim{Machine: m[0], Kind: ledger.Rollout}))
	assert.Nil(t, book.Tripped(ledger.Claim{Machine: m[0], Kind: ledger.ScaleDown}))
	assert.Nil(t, book.Tripped(repair(m[1])))
	assert.Nil(t, book.Tripped(repair(m[2])))
}

func TestARefusalNamesItsKind(t *testing.T) {
	for want, r := range map[string]ledger.Refusal{
		"replacement":      {Kind: ledger.Rollout},
		"update":           {Kind: ledger.Rollout, InPlace: true},
		"removal":          {Kind: ledger.ScaleDown},
		"Empty disruption": {Kind: "Empty"},
	} {
		r.Machine, r.By, r.Until = sketch.Machines("m1")[0], "b", sketch.Now
		assert.Equal(t, "The "+want+" of m1 is deferred: budget b allows 0 at once, and has 0 under way; it applies until 2026-06-01T00:00:00Z.", r.String())
	}
}

func TestAPartQueuesForTheSlotsThatItHasLent(t *testing.T) {
	b := ledger.Budget{Max: atMost(0)}
	book, m := open(b, "m0")
	assert.False(t, book.Full(repair(m[0])).Queues)
	ledger.Lend(&b, 1, sketch.Machines("other deleting"))
	book, m = open(b, "m0")
	assert.True(t, book.Full(repair(m[0])).Queues)
}

func TestTheRefusalThatLastsLongestSpeaks(t *testing.T) {
	m := sketch.Machines("m0")
	frozen := func(name string, d time.Duration) ledger.Budget {
		return ledger.Budget{Group: ledger.Group{Name: name}, Max: atMost(0), Until: sketch.Now.Add(d)}
	}
	book := ledger.Open([]ledger.Budget{frozen("a", time.Hour), frozen("b", 3*time.Hour), frozen("c", 2*time.Hour)}, nil, m, view)
	assert.Equal(t, "b", book.Full(repair(m[0])).By)
}
