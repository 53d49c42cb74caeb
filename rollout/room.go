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
	"github.com/machinepolicy/machinepolicy/internal/clock"
	"github.com/machinepolicy/machinepolicy/machine"
)

// A room is where a plan may create machines.
type room struct {
	layout       failuredomain.Layout // without machines
	cannotCreate string

	record   Setbacks // as the caller has stored it
	setbacks Setbacks // those in force
	period   time.Duration

	dead []string // domains whose machines have all failed
}

// prepare checks the room, and finds the setbacks that are in force.
func (r *room) prepare(now time.Time, joinTimeout time.Duration) error {
	r.period = setbackPeriod(joinTimeout)
	r.setbacks = r.record.only(func(_ string, at time.Time) bool { return now.Before(at.Add(r.period)) })
	return cmp.Or(capacity.Validate(r.layout.Capacity), r.record.validate())
}

// nextExpiry returns when the first setback runs out, or zero.
func (r room) nextExpiry() (first time.Time) {
	for _, at := range r.setbacks {
		first = clock.Earliest(first, at.Add(r.period))
	}
	return first
}

// place returns the domains for up to n new machines. The owned machines that match leaving are about to go.
func (r room) place(owned []*machine.Snapshot, leaving filters.Func, n int) (placed []string, _ error) {
	if r.cannotCreate != "" {
		return nil, nil
	}
	for _, layout := range r.layouts(seats(owned, leaving)) {
		domains, err := layout.PlaceN(n - len(placed))
		if err != nil {
			return nil, err
		}
		placed = append(placed, domains...)
	}
	return placed, nil
}

// seats returns all that placement needs to know of the machines. A layout expects the outdated ones to leave.
func seats(owned []*machine.Snapshot, leaving filters.Func) []*machine.Snapshot {
	type seat struct {
		domain           string
		leaves, deleting bool
	}
	all, alike := make([]*machine.Snapshot, len(owned)), map[seat]*machine.Snapshot{}
	for i, m := range owned {
		s := seat{m.FailureDomain, leaving(m), filters.Deleting(m)}
		if all[i] = alike[s]; all[i] == nil {
			all[i] = &machine.Snapshot{FailureDomain: s.domain, Outdated: s.leaves, Deleting: s.deleting}
			alike[s] = all[i]
		}
	}
	return all
}

// hasHost reports whether a machine can be created now, beside the owned ones.
func (r room) hasHost(owned []*machine.Snapshot) bool {
	r.layout.Owned = owned
	return r.cannotCreate == "" && (len(r.layout.Capacity) == 0 || r.layout.Place().Reason != failuredomain.ReasonNoRoom)
}

// layouts returns a layout for each of the choices. Each has only its own domains'
// machines and capacities, which keeps the work linear when there are thousands.
func (r room) layouts(owned []*machine.Snapshot) []failuredomain.Layout {
	if len(r.setbacks)+len(r.dead) == 0 {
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

// choices groups the domains, best first: the plain ones, the dead ones, those with a setback by its age,
// and the avoided ones last. A group is used only when those before it are full.
func (r room) choices() (groups [][]string) {
	avoided, dead := map[string]int{}, map[string]int{}
	for _, domain := range r.layout.Avoid {
		avoided[domain] = 1
	}
	for _, domain := range r.dead {
		dead[domain] = 1
	}
	compare := func(a, b string) int {
		return cmp.Or(avoided[a]-avoided[b], r.setbacks[a].Compare(r.setbacks[b]), dead[a]-dead[b])
	}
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
		return hold{reason: ReasonCannotCreate, detail: r.cannotCreate}
	}
	return hold{reason: ReasonNoRoom}
}
