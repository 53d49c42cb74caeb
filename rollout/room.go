package rollout

import (
	"cmp"
	"maps"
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
	setbacks     Setbacks
	cannotCreate string
}

// prepare checks the room, and drops the setbacks that have run out.
func (r *room) prepare(now time.Time) error {
	err := cmp.Or(capacity.Validate(r.layout.Capacity), r.setbacks.validate())
	r.setbacks = r.setbacks.inForce(now)
	return err
}

// place returns the domains for up to n new machines. The owned machines that match leaving are about to go.
func (r room) place(owned []*machine.Snapshot, leaving filters.Func, n int) (placed []string, _ error) {
	if r.cannotCreate != "" {
		return nil, nil
	}
	owned = slices.Clone(owned)
	for i, m := range owned {
		if m.Outdated != leaving(m) {
			counted := *m
			counted.Outdated, owned[i] = !m.Outdated, &counted
		}
	}
	for _, layout := range r.layouts(owned) {
		domains, err := layout.PlaceN(n - len(placed))
		if err != nil {
			return nil, err
		}
		placed = append(placed, domains...)
	}
	return placed, nil
}

// layouts returns a layout for each of the choices. Each has only its own domains'
// machines and capacities, which keeps the work linear when there are thousands.
func (r room) layouts(owned []*machine.Snapshot) []failuredomain.Layout {
	if len(r.setbacks) == 0 {
		r.layout.Owned = owned
		return []failuredomain.Layout{r.layout}
	}
	var layouts []failuredomain.Layout
	inDomain := map[string][]*machine.Snapshot{}
	for _, m := range owned {
		inDomain[m.FailureDomain] = append(inDomain[m.FailureDomain], m)
	}
	for _, group := range r.choices() {
		layout := failuredomain.Layout{Domains: group, Seed: r.layout.Seed, Capacity: map[string]int{}}
		for _, domain := range group {
			layout.Owned = append(layout.Owned, inDomain[domain]...)
			if limit, limited := r.layout.Capacity[domain]; limited {
				layout.Capacity[domain] = limit
			}
		}
		layouts = append(layouts, layout)
	}
	return layouts
}

// choices groups the domains, best first: those with no setback, then by the age of their
// setback, and the avoided ones last. A group is used only when those before it are full.
func (r room) choices() (groups [][]string) {
	avoided := map[string]int{}
	for _, domain := range r.layout.Avoid {
		avoided[domain] = 1
	}
	compare := func(a, b string) int { return cmp.Or(avoided[a]-avoided[b], r.setbacks[a].Compare(r.setbacks[b])) }
	domains := slices.SortedFunc(slices.Values(r.domains()), compare)
	for i, domain := range domains {
		if i == 0 || compare(domains[i-1], domain) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], domain)
	}
	return groups
}

// domains returns the declared domains, each once. With none, it returns the blank one.
func (r room) domains() []string {
	if declared := (failuredomain.Layout{Domains: r.layout.Domains}).Counts(); len(declared) > 0 {
		return slices.Collect(maps.Keys(declared))
	}
	return []string{""}
}

// A vacancy is the room that there will be once the deletions under way have ended.
type vacancy struct {
	free   int             // hosts, in all
	reused map[string]bool // the domains in which a host that is freed can be used again
}

// plenty is more than any pool needs, and safe to add to.
const plenty = math.MaxInt / 2

func (r room) vacancy(staying []*machine.Snapshot) vacancy {
	if r.cannotCreate != "" {
		return vacancy{}
	}
	if len(r.layout.Capacity) == 0 {
		return vacancy{free: plenty}
	}
	v, counts := vacancy{reused: map[string]bool{}}, failuredomain.Layout{Owned: staying}.Counts()
	for _, domain := range r.domains() {
		limit, limited := r.layout.Capacity[domain]
		if !limited {
			return vacancy{free: plenty}
		}
		v.free, v.reused[domain] = min(v.free+min(max(0, limit-counts[domain]), plenty), plenty), counts[domain] <= limit
	}
	return v
}

// lack holds a plan that needs a machine, and cannot create one.
func (r room) lack() hold {
	if r.cannotCreate != "" {
		return hold{reason: ReasonCannotCreate, cause: r.cannotCreate}
	}
	return hold{reason: ReasonNoRoom}
}
