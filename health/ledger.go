package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/internal/ledger"
	"github.com/machinepolicy/machinepolicy/internal/roster"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A Kind says why a machine is disrupted. You may use kinds of your own, such as "Underutilized".
// One that differs from ours only by case is an error.
type Kind string

// The kinds of disruption that plans ask for.
const (
	KindRepair    Kind = "Repair"
	KindRollout   Kind = "Rollout"
	KindScaleDown Kind = "ScaleDown"
)

// validate refuses a kind that only looks like one of ours. No plan would ever meet it.
func (k Kind) validate() error {
	if k == "" {
		return errors.New(`"" is empty`)
	}
	for _, ours := range []Kind{KindRepair, KindRollout, KindScaleDown} {
		if k != ours && strings.EqualFold(string(k), string(ours)) {
			return fmt.Errorf("%q is misspelt: use Kind%s, which is %q", k, ours, ours)
		}
	}
	return nil
}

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
// of package rollout count in the same way. Ask it yourself if your
// controller makes its own plans.
type Ledger struct {
	_ [0]func()

	Machines []*machine.Snapshot // all that count in a budget, of every pool
	Budgets  []Budget

	// Breakers stop every kind but [KindScaleDown] while more than MaxUnhealthy machines are down.
	// Machines that are deleting or updating, or still have time to start, are not counted.
	Breakers []Breaker

	// JoinTimeout is how long a machine that has not started uses a slot under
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
	a, err := l.admit(wanted, ledger.View{Now: now})
	if err != nil {
		return Admission{}, fmt.Errorf("health: %w", err)
	}
	return a, nil
}

func (l Ledger) admit(wanted []Disruption, view ledger.View) (Admission, error) {
	if err := l.validate(wanted); err != nil {
		return Admission{}, err
	}
	book, err := l.Open(view)
	if err != nil {
		return Admission{}, err
	}
	a, queue, started := Admission{RecheckAt: book.WindowsChangeAt}, book.Queue(), map[string]bool{}
	for _, d := range wanted {
		if d.Machine == nil {
			continue
		}
		a.notOnlyRepairs = a.notOnlyRepairs || d.Kind != KindRepair
		claim := ledger.Claim{Machine: d.Machine, Kind: string(d.Kind), Missing: d.Missing}
		refusal := book.Tripped(claim)
		if refusal == nil {
			refusal = queue.Admit(claim)
		}
		if refusal != nil {
			a.Deferred = append(a.Deferred, deferralOf(refusal))
		} else if !started[d.Machine.Name] {
			a.Started, started[d.Machine.Name] = append(a.Started, d.Machine), true
		}
	}
	sortByMachine(a.Deferred)
	if a.Room = queue.Room(); len(a.Deferred)+len(l.Breakers) > 0 {
		a.RecheckAt = book.ChangesAt()
	}
	return a, nil
}

// Open is how the plans of package rollout reach the same counts. Its types are internal, so use [Ledger.Admit].
func (l Ledger) Open(view ledger.View) (ledger.Book, error) {
	budgets, changesAt, budgetErr := inForce(l.Budgets, view.Now)
	breakers, breakerErr := checked(l.Breakers)
	if err := cmp.Or(budgetErr, breakerErr); err != nil {
		return ledger.Book{}, err
	}
	view.JoinTimeout = cmp.Or(l.JoinTimeout, DefaultJoinTimeout)
	book := ledger.Open(budgets, breakers, l.Machines, view)
	book.WindowsChangeAt = changesAt
	return book, nil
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
		case d.Kind.validate() != nil:
			return fmt.Errorf("the disruption of %q: Kind %w", d.Machine.Name, d.Kind.validate())
		case d.Missing < 0:
			return fmt.Errorf("the disruption of %q: Missing %d is negative", d.Machine.Name, d.Missing)
		}
	}
	return nil
}

func validateNames(noun string, names []string) error {
	slices.Sort(names)
	for i, name := range names {
		if name == "" || i > 0 && name == names[i-1] {
			return fmt.Errorf("%s Name %q is empty or repeated", noun, name)
		}
	}
	return nil
}
