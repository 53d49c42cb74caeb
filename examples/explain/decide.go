package main

import (
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/rollout/simulate"
)

func (q question) answer(inv inventory) (report, error) {
	clusters, err := inv.clusters()
	if err != nil {
		return report{}, err
	}
	if err := q.findLost(inv); err != nil {
		return report{}, err
	}
	r := report{Decisions: []decision{}, Deployments: []decision{}, Checks: []check{}, Notes: append(inv.notes(clusters), q.assumptions()...)}
	for _, c := range clusters {
		if err := q.addCluster(&r, inv, c); err != nil {
			return report{}, err
		}
	}
	if slices.ContainsFunc(r.Decisions, func(d decision) bool { return d.lacksMembers }) {
		r.Notes = append(r.Notes, membersNote)
	}
	return r, nil
}

func (q question) addCluster(r *report, inv inventory, c *cluster) (err error) {
	if c.Objects, err = anycapi.Read(c.all); err != nil {
		return err
	}
	defer func() { c.Objects = nil }()

	watchers, hasNodes := map[string]*watcher{}, len(c.ofKind(kindNode)) > 0
	for _, mhc := range c.ofKind(kindHealthCheck) {
		hc, err := c.healthCheck(mhc)
		if err != nil {
			return inv.fail(mhc, err)
		}
		hc = q.afterOutage(hc)
		watch(watchers, idOf(mhc), hc)
		result, err := judge(idOf(mhc), hc, hasNodes, q.now)
		if err != nil {
			return inv.fail(mhc, err)
		}
		r.Checks = append(r.Checks, result)
	}

	lacksSet := inv.deploymentsThatLackASet(c)
	for _, owner := range slices.Concat(c.ofKind(controlPlaneKinds...), c.ofKind(kindSet), c.ofKind(kindDeployment)) {
		list := &r.Decisions
		if owner.Kind == kindDeployment {
			if list = &r.Deployments; lacksSet[owner.Name] || lacksSet[""] {
				continue // a note says which set to add
			}
		}
		d, err := q.decide(c, owner, watchers)
		if err != nil {
			return inv.fail(owner, err)
		}
		*list = append(*list, d)
		if d.forecast != nil && d.forecast.problem != "" {
			r.Notes = append(r.Notes, d.Owner+": "+d.forecast.problem)
		}
	}
	return nil
}

// deploymentsThatLackASet goes by the label on a Machine whose set is not in the input. With no label, the name is blank.
func (inv inventory) deploymentsThatLackASet(c *cluster) map[string]bool {
	deployments := map[string]bool{}
	for _, m := range c.ofKind(kindMachine) {
		if owner, listed := inv.owner(m); owner.kind == kindSet && !listed && m.Deleted.IsZero() {
			deployments[m.Labels["cluster.x-k8s.io/deployment-name"]] = true
		}
	}
	return deployments
}

// A plan is what a control plane's plan and a worker pool's have in common.
type plan struct {
	owned, unowned []*machine.Snapshot
	domains        []string
	explain        func(time.Time) (rollout.Explanation, error)
	run            func(simulate.World) (simulate.Trace, error)
	lacksMembers   bool
}

func (c *cluster) plan(owner *anycapi.Object, now time.Time) (plan, error) {
	if isControlPlane(owner.Kind) {
		p, err := c.ControlPlane(owner, now)
		lacksMembers := p.RequireMembers && len(p.Owned) > 0
		p.RequireMembers = false // no object has the list
		run := func(w simulate.World) (simulate.Trace, error) { return w.ControlPlane(p, c.limits.nextForServers) }
		return plan{p.Owned, p.Unowned, p.Domains, p.Explain, run, lacksMembers}, err
	}
	read := c.MachineSet
	if owner.Kind == kindDeployment {
		read = c.MachineDeployment
	}
	p, err := read(owner)
	if err == nil && owner.Kind == kindSet && len(p.Budgets) > 0 {
		// A set's share of maxInFlight is counted from the Machines of all its deployment's sets.
		err = c.limits.answer.spend(machineSize * max(0, c.machinesUnder[owner.Controller.Name]-len(p.Owned)))
	}
	run := func(w simulate.World) (simulate.Trace, error) { return w.Workers(p, c.limits.nextForWorkers) }
	return plan{p.Owned, nil, p.Domains, p.Explain, run, false}, err
}

func (q question) decide(c *cluster, owner *anycapi.Object, watchers map[string]*watcher) (decision, error) {
	p, err := c.plan(owner, q.now)
	if err != nil {
		return decision{}, err
	}
	q.takeDown(slices.Concat(p.owned, p.unowned))
	why, err := c.explain(p, q.now)
	if err != nil {
		return decision{}, err
	}
	d := decision{
		Owner: idOf(owner).String(), step: stepOf(why.Step), Ranking: []string{}, Reasons: map[string]string{},
		Remedy: why.Step.Remedy(), RecheckAt: why.Step.RecheckAt.UTC(), ranks: why.Ranking, lacksMembers: p.lacksMembers,
	}
	for _, rank := range why.Ranking {
		d.Ranking, d.Reasons[rank.Machine.Name] = append(d.Ranking, rank.Machine.Name), string(rank.Reason)
	}
	if q.forecast {
		err = q.addForecast(&d, p, watcherOf(watchers, p.owned))
	}
	return d, err
}
