package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/sketch"
	"github.com/machinepolicy/machinepolicy/machine"
)

type claim = ledger.Claim[string]

func atMost(n int) ledger.Share { return ledger.ShareOf(health.Count(n).Of, health.RoundDown) }

func zone(m *machine.Snapshot) string { return m.FailureDomain }

func open(b ledger.Budget[string], machines string) (*ledger.Book[string], []*machine.Snapshot) {
	all := sketch.Machines(machines)
	return ledger.Open([]ledger.Budget[string]{b}, all, ledger.Joining(20*time.Minute, sketch.Now)), all
}

func repair(m *machine.Snapshot) claim { return claim{Machine: m, Kind: ledger.Repair} }

func TestReleaseGivesBackWhatTakeGave(t *testing.T) {
	book, m := open(ledger.Budget[string]{Group: ledger.Group{Name: "b"}, Max: atMost(2), CountUnavailable: true}, "m0 node-down; m1; m2")
	before := book.Room()
	for _, taken := range []int{0, 0, 1} {
		require.Nil(t, book.Refusal(repair(m[taken])))
		book.Take(repair(m[taken]))
	}
	assert.Equal(t, "The repair of m2 is deferred: budget b allows 2 at once, and has 0 under way and 2 kept for m0 and m1.", book.Refusal(repair(m[2])).String())
	book.Release()
	assert.Equal(t, before, book.Room())
	assert.Nil(t, book.Refusal(repair(m[2])))
}

func TestAStartedMachineKeepsItsSlotInEveryBudget(t *testing.T) {
	book, m := open(ledger.Budget[string]{Group: ledger.Group{Name: "b", Scope: filters.InDomain("")}, Max: atMost(1)}, "m0; m1; m2; m3 in=z")
	assert.False(t, book.Limits(claim{Machine: m[0], Kind: ledger.Rollout}))
	book.Grant(m[2])
	book.Start(m[0])
	book.Release()
	assert.NotNil(t, book.Refusal(repair(m[1])))
	assert.Nil(t, book.Refusal(repair(m[2])), "it was granted")
	assert.Nil(t, book.Refusal(repair(m[3])), "it is out of scope")
}

func TestUpdatesDoNotBlockEachOthersRepair(t *testing.T) {
	book, m := open(ledger.Budget[string]{Group: ledger.Group{Name: "b"}, Kinds: []string{ledger.Repair, ledger.ScaleDown}, Max: atMost(1)}, "m0 updating; m1 updating")
	assert.NotNil(t, book.Refusal(claim{Machine: m[0], Kind: ledger.ScaleDown}))
	require.Nil(t, book.Refusal(repair(m[0])))
	book.Take(repair(m[0]))
	assert.NotNil(t, book.Refusal(repair(m[1])))
}

func TestExpectedMachinesUseTheirPoolsAccounts(t *testing.T) {
	book, m := open(ledger.Budget[string]{Group: ledger.Group{Name: "b", Per: zone}, Max: atMost(2), CountNotJoined: true}, "a1 in=a; a2 in=a; b1 in=b; b2 in=b nodeless age=1m")
	book.Expect(1, m[:2])
	assert.Nil(t, book.Refusal(repair(m[0])), "one pool counts once")
	book.Expect(1, m[:1])
	assert.NotNil(t, book.Refusal(repair(m[0])))
	assert.Nil(t, book.Refusal(repair(m[2])))
	assert.Equal(t, map[string]int{"b/a": 2, "b/b": 1}, book.Room())

	book, m = open(ledger.Budget[string]{Group: ledger.Group{Name: "b"}, Max: atMost(1), CountNotJoined: true}, "m0")
	book.Expect(1, nil)
	assert.NotNil(t, book.Refusal(repair(m[0])), "an empty pool counts in a budget for all")
}

func TestWhoIsJoiningAndWhoIsDown(t *testing.T) {
	all := sketch.Machines(`well; new nodeless age=5m; late nodeless age=20m; failed nodeless check-failed age=1m
		back node-down updated=1m; lost node-down updated=20m; busy node-down updating; gone deleting; unseen unobservable`)
	isJoining := ledger.Joining(20*time.Minute, sketch.Now)
	joining := filters.Select(all, isJoining)
	assert.Equal(t, "new back", sketch.Names(joining...))
	assert.Equal(t, "late failed lost unseen", sketch.Names(filters.Select(all, ledger.Down(isJoining))...))
	assert.Equal(t, sketch.Now.Add(15*time.Minute), ledger.FirstTimeout(joining, 20*time.Minute))
}

func TestOnlyARepairHasALowerBound(t *testing.T) {
	m := sketch.Machines("a1 in=a; b1 in=b deleting; z1 in=z")
	breaker := ledger.Breaker{Group: ledger.Group{Name: "x", Scope: filters.InDomain("a", "b"), Per: zone}, Min: atMost(1), Max: atMost(1), CountDeleting: true}
	other := ledger.Breaker{Group: ledger.Group{Name: "y"}, Min: atMost(0), Max: atMost(0)}
	gauges := ledger.Gauge([]ledger.Breaker{other, breaker}, m, filters.Outdated)
	assert.Equal(t, "The repair of a1 is deferred: breaker x for a counts 0 machines not healthy, and allows 1 to 1.", gauges.Refusal(m[0], ledger.Repair).String())
	assert.Nil(t, gauges.Refusal(m[0], ledger.Rollout))
	assert.Nil(t, gauges.Refusal(m[1], ledger.Repair))
	assert.Nil(t, gauges.Refusal(m[2], ledger.Repair))
}

func TestARefusalNamesItsKind(t *testing.T) {
	for want, r := range map[string]ledger.Refusal{
		"replacement":      {Kind: ledger.Rollout},
		"update":           {Kind: ledger.Rollout, InPlace: true},
		"removal":          {Kind: ledger.ScaleDown},
		"Empty disruption": {Kind: "Empty"},
	} {
		r.Machine, r.By, r.Until = sketch.Machines("m1")[0], "b", sketch.Now
		assert.Equal(t, "The "+want+" of m1 is deferred: budget b allows 0 at once, and has 0 under way; its window ends at 2026-06-01T00:00:00Z.", r.String())
	}
}
