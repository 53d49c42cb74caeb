package rollout

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/failuredomain"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/internal/capacity"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A room is where a plan may create machines.
type room struct {
	layout       failuredomain.Layout // without machines
	setbacks     Setbacks             // those in force
	cannotCreate string
}

func newRoom(layout failuredomain.Layout, setbacks Setbacks, cannotCreate string, now time.Time) (room, error) {
	return room{layout, setbacks.inForce(now), cannotCreate}, cmp.Or(capacity.Validate(layout.Capacity), setbacks.validate())
}

// place returns the domains for up to n new machines. The owned machines that match replaced are about to leave.
func (r room) place(owned []*machine.Snapshot, replaced filters.Func, n int) (placed []string, _ error) {
	if r.cannotCreate != "" {
		return nil, nil
	}
	layout := r.layout
	layout.Owned = slices.Clone(owned)
	for i, m := range layout.Owned {
		if m != nil && m.Outdated != replaced(m) {
			counted := *m
			counted.Outdated, layout.Owned[i] = !m.Outdated, &counted
		}
	}
	for _, layout.Domains = range r.choices() {
		domains, err := layout.PlaceN(n - len(placed))
		if err != nil {
			return nil, err
		}
		placed = append(placed, domains...)
	}
	return placed, nil
}

// choices groups the domains, best first: those with no setback, then by the age of their
// setback, and the avoided ones last. A group is used only when those before it are full.
func (r room) choices() (groups [][]string) {
	domains := r.declared()
	if len(r.setbacks) == 0 || len(domains) == 0 {
		return [][]string{domains}
	}
	avoided := map[string]int{}
	for _, domain := range r.layout.Avoid {
		avoided[domain] = 1
	}
	compare := func(a, b string) int { return cmp.Or(avoided[a]-avoided[b], r.setbacks[a].Compare(r.setbacks[b])) }
	slices.SortFunc(domains, compare)
	for i, domain := range domains {
		if i == 0 || compare(domains[i-1], domain) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], domain)
	}
	return groups
}

func (r room) declared() []string {
	return slices.DeleteFunc(slices.Clone(r.layout.Domains), func(domain string) bool { return domain == "" })
}

// A vacancy is the room that there will be once the deletions under way have ended.
type vacancy struct {
	free   int             // hosts, in all
	reused map[string]bool // the domains in which a host that is freed can be used again
}

// plenty is more than any pool needs, and safe to add to.
const plenty = math.MaxInt / 2

func (r room) vacancy(staying []*machine.Snapshot) (v vacancy) {
	if r.cannotCreate != "" {
		return vacancy{}
	}
	if len(r.layout.Capacity) == 0 {
		return vacancy{free: plenty}
	}
	counts := failuredomain.Layout{Owned: staying, Domains: r.layout.Domains}.Counts()
	if len(r.declared()) == 0 {
		counts = map[string]int{"": counts[""]}
	}
	v.reused = map[string]bool{}
	for domain, count := range counts {
		limit, limited := r.layout.Capacity[domain]
		if !limited {
			return vacancy{free: plenty}
		}
		v.free, v.reused[domain] = min(v.free+min(max(0, limit-count), plenty), plenty), count <= limit
	}
	return v
}

// lack returns the step of a plan that needs a machine, and cannot create one.
func (r room) lack() Step {
	if r.cannotCreate != "" {
		return Step{Action: Blocked, Reason: ReasonCannotCreate, detail: detail{cause: r.cannotCreate}}
	}
	return Step{Action: Blocked, Reason: ReasonNoRoom}
}
