package simulate

import (
	"slices"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

func (d disruption) judgeQuorum() error {
	if !d.stacked {
		return nil
	}
	// A restart excuses nothing, but only the loss of a voter that looks live makes one worse.
	takesLiveVote := slices.ContainsFunc(d.victims, func(v *host) bool { return isLive(v.seen.vitals) })
	for _, duringRestart := range []bool{false, takesLiveVote} {
		if after := d.etcdAfter(duringRestart); d.knownEtcd(slices.Concat(d.left, d.victims), duringRestart).hasQuorum() && !after.hasQuorum() {
			voters, _, live := after.voters()
			return d.broke(LawQuorum, "%s %s leaves etcd %d of %s", d.doing(), phrase.List(d.victims, (*host).String), live, phrase.Count(voters, "voter"))
		}
	}
	return nil
}

// knownEtcd returns the etcd of the given hosts, as far as a controller could know it.
func (r *run) knownEtcd(hosts []*host, duringRestart bool) (e etcd) {
	if r.seesMembers() {
		for _, m := range r.strayMembers() {
			e = append(e, strayMember(m))
		}
	}
	for _, h := range hosts {
		if h.role != noMember {
			e = append(e, member{learner: h.role == learner, live: r.fairly(h, isLive) && (!duringRestart || !h.isRestarting())})
		}
	}
	return e
}

func (d disruption) judgeServers() error {
	if slices.ContainsFunc(d.left, func(h *host) bool { return d.fairly(h, d.serves) }) {
		return nil
	}
	for _, v := range d.victims {
		if d.serves(v.actual) {
			return d.broke(LawLastServer, "%s is the last machine that serves", v)
		}
	}
	return nil
}

func (d disruption) judgeReplicas() error {
	_, unavailable := d.limits()
	for _, v := range d.victims {
		needed, law := d.stored.replicas, LawFloor
		if !d.works(v.seen.vitals) {
			law = LawDoubt
		}
		switch givenUp := v.isMarked() || d.hasLongLookedBroken(v); {
		case v.doomed, givenUp && v.seen.sight == clearSight && !d.pullsWeight(v, v.seen.vitals):
			continue
		case givenUp:
			needed, law = needed-1, LawFloor
		case d.isInRollout(v):
			needed -= unavailable
		}
		if left := count(d.left, func(h *host) bool { return d.countsAgainst(v, h) }); left < needed {
			return d.broke(law, "%s %s leaves %d working, and %d must stay", d.doing(), v, left, needed)
		}
	}
	return nil
}

// hasLongLookedBroken reports whether a controller may take h for broken.
func (r *run) hasLongLookedBroken(h *host) bool {
	switch {
	case h.seen.sight != clearSight || r.works(h.seen.vitals):
		return false
	case !h.seen.joined:
		return !r.now.Before(h.object.Created.Add(r.joinTimeout))
	}
	return !r.now.Before(h.seen.since.Add(r.grace))
}
