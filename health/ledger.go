package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Kind says why a machine is disrupted. You may use kinds of your own, such as "Underutilized".
type Kind string

// The kinds of disruption that plans ask for.
const (
	KindRepair    Kind = "Repair"
	KindRollout   Kind = "Rollout"
	KindScaleDown Kind = "ScaleDown"
)

// A Disruption is a wish to take one machine out of service.
type Disruption struct {
	_ [0]func()

	Machine *machine.Snapshot
	Kind    Kind

	// Missing is how many machines its pool lacks. They are replacements that do not
	// exist yet, and each uses a slot of a budget that has [Budget.CountNotJoined].
	Missing int
}

// A Ledger says which disruptions the budgets allow now. [Repairs.Admit] and the plans
// of package rollout both ask it, so they count alike. Ask it yourself if your
// controller makes its own plans.
type Ledger struct {
	_ [0]func()

	Machines []*machine.Snapshot // all that count in a budget, of every pool
	Budgets  []Budget

	// Breakers halt disruptions of [KindRollout] while more than MaxUnhealthy machines are
	// not available. Machines that are deleting, or still have time to join, are not counted.
	Breakers []Breaker

	// JoinTimeout is how long a machine that has not joined uses a slot under
	// [Budget.CountNotJoined]. The default is [DefaultJoinTimeout].
	JoinTimeout time.Duration
}

// Admit goes through the wanted disruptions in order, and starts or defers each.
//
// Say a budget has 2 slots, and one machine is deleting. Of three wanted repairs,
// the first starts and the other two are deferred.
//
// A disruption starts if every budget that applies to it has a free slot, so the tightest
// one wins. It then uses a slot in each. A machine may be wanted for several kinds. Each gets its own
// answer, and the machine uses one slot only.
//
// Put the disruptions that you can carry out at once first. One that starts, and
// then has to wait, keeps its slot from the others.
//
// It is an error if now is zero, a budget or breaker is invalid, or a machine's name is empty or
// repeated. It is also an error if a disruption has no kind, or its machine is not
// among Machines. Disruptions of a nil machine are skipped.
func (l Ledger) Admit(wanted []Disruption, now time.Time) (Admission, error) {
	if now.IsZero() {
		return Admission{}, errors.New("health: now is the zero time")
	}
	a, err := l.admit(wanted, nil, now)
	if err != nil {
		return Admission{}, fmt.Errorf("health: %w", err)
	}
	return a, nil
}

// admit takes a zero now for a time that is not known. Machines that match failed have lost their chance to join.
func (l Ledger) admit(wanted []Disruption, failed filters.Func, now time.Time) (Admission, error) {
	if err := l.validate(wanted); err != nil {
		return Admission{}, err
	}
	joinTimeout := cmp.Or(l.JoinTimeout, DefaultJoinTimeout)
	hasFailed := filters.Or(failed, filters.AwaitingRepair, filters.HealthCheck(machine.Unhealthy), filters.OlderThan(joinTimeout, now))
	isJoining := func(m *machine.Snapshot) bool { return !m.Joined && !hasFailed(m) }
	isDown := func(m *machine.Snapshot) bool {
		return !m.Deleting && !isJoining(m) && (!m.Available() || m.Unobservable)
	}

	budgets, budgetErr := byName("budget", l.Budgets, func(b Budget) (*slots, error) { return b.count(l.Machines, isJoining, now) })
	breakers, breakerErr := byName("breaker", l.Breakers, func(b Breaker) (*gauge, error) { return b.count(l.Machines, isDown) })
	if err := cmp.Or(budgetErr, breakerErr); err != nil {
		return Admission{}, err
	}

	a, started := Admission{Room: map[string]int{}}, map[string]bool{}
	for _, d := range wanted {
		if d.Machine == nil {
			continue
		}
		a.notOnlyRepairs = a.notOnlyRepairs || d.Kind != KindRepair
		if d.Kind == KindRollout {
			if deferral, tripped := firstRefusal(breakers, d); tripped {
				a.Deferred = append(a.Deferred, deferral)
				continue
			}
		}
		if deferral, full := firstRefusal(budgets, d); full {
			a.Deferred = append(a.Deferred, deferral)
			continue
		}
		for _, b := range budgets {
			b.take(d)
		}
		if !started[d.Machine.Name] {
			a.Started, started[d.Machine.Name] = append(a.Started, d.Machine), true
		}
	}
	sortByMachine(a.Deferred)
	for _, b := range budgets {
		b.addRoom(a.Room)
		a.RecheckAt = clock.Earliest(a.RecheckAt, b.changesAt)
	}
	// A machine that runs out of time to join frees its slot, and begins to count in a breaker.
	freesSlots := len(a.Deferred) > 0 && slices.ContainsFunc(l.Budgets, func(b Budget) bool { return b.CountNotJoined })
	if !now.IsZero() && (freesSlots || len(breakers) > 0) {
		for _, m := range filters.Select(l.Machines, isJoining) {
			if !m.Created.IsZero() {
				a.RecheckAt = clock.Earliest(a.RecheckAt, m.Created.Add(joinTimeout))
			}
		}
	}
	return a, nil
}

func (l Ledger) validate(wanted []Disruption) error {
	known, err := roster.Index(l.Machines)
	if err := cmp.Or(err, clock.NotNegative("JoinTimeout", l.JoinTimeout)); err != nil {
		return err
	}
	for _, d := range wanted {
		switch {
		case d.Machine == nil:
		case known[d.Machine.Name] == nil:
			return fmt.Errorf("the disruption of %q: the machine is not among Machines", d.Machine.Name)
		case d.Kind == "":
			return fmt.Errorf(`the disruption of %q: Kind "" is empty`, d.Machine.Name)
		case d.Missing < 0:
			return fmt.Errorf("the disruption of %q: Missing %d is negative", d.Machine.Name, d.Missing)
		}
	}
	return nil
}

// A guard is a budget or a breaker, after it has counted the machines.
type guard interface {
	name() string
	refuses(Disruption) (Deferral, bool)
}

func firstRefusal[G guard](guards []G, d Disruption) (Deferral, bool) {
	for _, g := range guards {
		if deferral, refused := g.refuses(d); refused {
			return deferral, true
		}
	}
	return Deferral{}, false
}

// byName counts each budget or breaker, and sorts them so that their order does not decide which is blamed.
func byName[L Budget | Breaker, G guard](noun string, limits []L, count func(L) (G, error)) ([]G, error) {
	var guards []G
	for _, limit := range limits {
		g, err := count(limit)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", noun, g.name(), err)
		}
		guards = append(guards, g)
	}
	slices.SortFunc(guards, func(a, b G) int { return cmp.Compare(a.name(), b.name()) })
	for i, g := range guards {
		if g.name() == "" || i > 0 && g.name() == guards[i-1].name() {
			return nil, fmt.Errorf("%s Name %q is empty or repeated", noun, g.name())
		}
	}
	return guards, nil
}
