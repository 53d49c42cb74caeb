package failuredomain

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/machinepolicy/machinepolicy/internal/capacity"
	"github.com/machinepolicy/machinepolicy/internal/minheap"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/internal/tally"
)

// maxBatch turns an absurd count into an error before it exhausts memory.
const maxBatch = 1_000_000

// A Reason says what set a domain ahead of the runner-up.
// It is valid as the reason of a Kubernetes condition.
type Reason string

// The reasons for a [Placement].
const (
	ReasonNoDomain       Reason = "NoDomain"
	ReasonNoRoom         Reason = "NoRoom"
	ReasonOnlyDomain     Reason = "OnlyDomain"
	ReasonFewestUpToDate Reason = "FewestUpToDate"
	ReasonFewestMachines Reason = "FewestMachines"
	ReasonSeed           Reason = "Seed"
)

// A Placement says where the next machine goes, and why.
type Placement struct {
	_ [0]func()

	Domain string // blank if none is declared, or none has room
	Reason Reason
}

// String explains the placement in one sentence.
func (p Placement) String() string {
	var why string
	switch p.Reason {
	case ReasonOnlyDomain:
		why = "it is the only domain to choose from"
	case ReasonFewestUpToDate:
		why = "it has the fewest up-to-date machines"
	case ReasonFewestMachines:
		why = "of the domains with the fewest up-to-date machines, it has the fewest in all"
	case ReasonSeed:
		why = "the seed chose it among the emptiest domains"
	case ReasonNoRoom:
		return "No failure domain has room for the next machine."
	default:
		return "The next machine gets no failure domain: none is declared."
	}
	return "The next machine goes to " + phrase.Name(p.Domain) + ": " + why + "."
}

// Place returns where the next machine goes.
//
// Say domain a has one up-to-date machine, and b has two outdated ones. The next machine
// goes to b. The outdated ones will leave, so that way a rollout ends even.
//
// Of the declared domains that have room, it takes
//
//  1. one that is not avoided;
//  2. then the one with the fewest up-to-date machines;
//  3. then the one with the fewest machines;
//  4. then the first by a hash of the domain and the seed.
//
// With no domain declared, the domain is blank. If there is no room, it is blank too, and
// the reason is [ReasonNoRoom]. A negative capacity is no room.
//
// Place takes linear time, and does not allocate for up to 16 domains.
func (l Layout) Place() Placement {
	var onStack [tally.Few]site
	sites := l.sites(onStack[:0])
	if len(sites) == 0 {
		return Placement{Reason: ReasonNoRoom}
	}
	best := &sites[0]
	for i := 1; i < len(sites); i++ {
		if s := &sites[i]; better(s, best, l.Seed) {
			best = s
		}
	}
	return Placement{Domain: best.Name, Reason: reasonFor(best, sites)}
}

// PlaceN returns the domains for n new machines, as n calls of [Layout.Place]
// would if each were followed by an up-to-date machine in that domain.
// It returns fewer than n if the room runs out.
//
// It is an error if a capacity is negative, or n is negative or above one million.
func (l Layout) PlaceN(n int) ([]string, error) {
	if n < 0 || n > maxBatch {
		return nil, fmt.Errorf("failuredomain: cannot place %d machines: want 0 to %d", n, maxBatch)
	}
	if err := capacity.Validate(l.Capacity); err != nil {
		return nil, fmt.Errorf("failuredomain: %w", err)
	}
	sites, placed := minheap.New(l.sites(nil), func(a, b *site) bool { return better(a, b, l.Seed) }), []string{}
	for s := sites.Top(); s != nil && len(placed) < n; s = sites.Top() {
		placed = append(placed, s.Name)
		s.Machines++
		s.UpToDate++
		if s.room--; s.room > 0 {
			sites.Fix()
		} else {
			sites.Pop()
		}
	}
	return placed, nil
}

// A site is a domain in which a machine can be placed.
type site struct {
	tally.Domain
	room    int
	avoided bool
}

// sites appends the domains that have room to an empty list.
func (l Layout) sites(sites []site) []site {
	var t tally.Tally
	if t.Count(l.Owned, l.Domains); !t.Declared {
		return l.withRoom(append(sites, site{room: math.MaxInt}), func(name string) int { return slices.Index([]string{""}, name) })
	}
	for _, d := range t.Domains() {
		sites = append(sites, site{Domain: d, room: math.MaxInt})
	}
	for _, name := range l.Avoid {
		if i := t.Find(name); i >= 0 {
			sites[i].avoided = true
		}
	}
	return l.withRoom(sites, t.Find)
}

// withRoom drops the sites that are full. find gives the index of a domain's site, or -1.
func (l Layout) withRoom(sites []site, find func(domain string) int) []site {
	if len(l.Capacity) == 0 {
		return sites
	}
	for i := range sites {
		if limit, limited := l.Capacity[sites[i].Name]; limited {
			sites[i].room = max(0, limit)
		}
	}
	for _, m := range l.Owned {
		if m == nil {
			continue
		}
		if i := find(m.FailureDomain); i >= 0 {
			sites[i].room--
		}
	}
	return slices.DeleteFunc(sites, func(s site) bool { return s.room <= 0 })
}

func better(a, b *site, seed string) bool {
	switch {
	case a.avoided != b.avoided:
		return b.avoided
	case a.UpToDate != b.UpToDate:
		return a.UpToDate < b.UpToDate
	case a.Machines != b.Machines:
		return a.Machines < b.Machines
	}
	x, y := hash(seed, a.Name), hash(seed, b.Name)
	return x < y || x == y && a.Name < b.Name
}

func reasonFor(best *site, sites []site) Reason {
	if best.Name == "" {
		return ReasonNoDomain
	}
	reason := ReasonOnlyDomain
	for i := range sites {
		switch s := &sites[i]; {
		case s == best || s.avoided != best.avoided:
		case s.UpToDate == best.UpToDate && s.Machines == best.Machines:
			return ReasonSeed
		case s.UpToDate == best.UpToDate:
			reason = ReasonFewestMachines
		case reason == ReasonOnlyDomain:
			reason = ReasonFewestUpToDate
		}
	}
	return reason
}

// hash must never change: that would move machines in every cluster.
func hash(seed, domain string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(seed))
	_, _ = h.Write([]byte(domain))
	// FNV alone orders names that differ in their last byte unevenly; SplitMix64's finalizer mends that.
	x := h.Sum64()
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
