package main

import (
	"slices"
	"time"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
	"github.com/machinepolicy/machinepolicy/selection"
)

// A report is the whole answer. Its exported fields are the JSON format, in which no list is null.
type report struct {
	Decisions []decision `json:"decisions"`
	Checks    []check    `json:"checks"`
	Notes     []string   `json:"notes"`
}

type decision struct {
	Owner     string    `json:"owner"`
	Action    string    `json:"action"`
	Count     int       `json:"count"`
	Machines  []string  `json:"machines"`
	Domains   []string  `json:"domains"`
	Ranking   []string  `json:"ranking"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Remedy    string    `json:"remedy,omitzero"`
	RecheckAt time.Time `json:"recheckAt,omitzero"`

	why selection.Explanation
}

type check struct {
	Check        string    `json:"check"`
	Unhealthy    []string  `json:"unhealthy"`
	Suspect      []string  `json:"suspect"`
	Unobservable []string  `json:"unobservable"`
	Remediate    []string  `json:"remediate"`
	Message      string    `json:"message"`
	RecheckAt    time.Time `json:"recheckAt,omitzero"`

	verdicts []health.Verdict
	deferred []health.Deferral
}

func decide(inv inventory, now time.Time) (report, error) {
	clusters, err := inv.clusters()
	if err != nil {
		return report{}, err
	}
	r := report{Decisions: []decision{}, Checks: []check{}, Notes: inv.notes(clusters)}
	for _, c := range clusters {
		for _, kcp := range c.controlPlanes {
			key := id{kind: kindControlPlane, namespace: kcp.Namespace, name: kcp.Name}
			if err := r.addControlPlane(key, c, kcp, now); err != nil {
				return report{}, inv.fail(key, err)
			}
		}
		for _, set := range c.MachineSets {
			key := id{kind: kindSet, namespace: set.Namespace, name: set.Name}
			if err := r.addMachineSet(key, c, &set, now); err != nil {
				return report{}, inv.fail(key, err)
			}
		}
		for _, mhc := range c.healthChecks {
			key := id{kind: kindHealthCheck, namespace: mhc.Namespace, name: mhc.Name}
			if err := r.addCheck(key, c, mhc, now); err != nil {
				return report{}, inv.fail(key, err)
			}
		}
	}
	return r, nil
}

func (r *report) addControlPlane(key id, c *cluster, kcp *controlplanev1.KubeadmControlPlane, now time.Time) error {
	plan, err := c.KubeadmControlPlane(kcp)
	if err != nil {
		return err
	}
	step, err := plan.Next(now)
	r.addDecision(key, step, plan.Policy, selection.Pool{Owned: plan.Owned, Candidates: plan.Owned, Domains: plan.Domains})
	return err
}

func (r *report) addMachineSet(key id, c *cluster, set *clusterv1.MachineSet, now time.Time) error {
	plan, err := c.MachineSet(set)
	if err != nil {
		return err
	}
	step, err := plan.Next(now)
	r.addDecision(key, step, plan.Policy, selection.Pool{Owned: plan.Owned, Candidates: plan.Owned, Domains: plan.Domains})
	return err
}

func (r *report) addDecision(owner id, step rollout.Step, policy selection.Policy, pool selection.Pool) {
	if step.Repair {
		policy = policy.ForRepair()
	}
	d := decision{
		Owner: owner.String(), Action: step.Action.String(), Count: len(step.Machines) + len(step.Domains),
		Machines: names(step.Machines), Ranking: []string{}, why: policy.Explain(pool),
		Domains: slices.DeleteFunc(append([]string{}, step.Domains...), func(domain string) bool { return domain == "" }),
		Reason:  string(step.Reason), Message: step.String(), Remedy: step.Remedy(), RecheckAt: step.RecheckAt.UTC(),
	}
	for _, rank := range d.why.Ranking {
		d.Ranking = append(d.Ranking, rank.Machine.Name)
	}
	r.Decisions = append(r.Decisions, d)
}

func (r *report) addCheck(key id, c *cluster, mhc *clusterv1.MachineHealthCheck, now time.Time) error {
	hc, err := c.MachineHealthCheck(mhc)
	if err != nil {
		return err
	}
	judged, err := hc.Check.Judge(hc.Machines, now)
	if err != nil {
		return err
	}
	admission, err := hc.Repairs.Admit(judged.Verdicts)
	if err != nil {
		return err
	}
	byState := map[health.State][]*machine.Snapshot{}
	for _, v := range judged.Verdicts {
		byState[v.State] = append(byState[v.State], v.Machine)
	}
	result := check{
		Check: key.String(), Remediate: names(admission.Started), Message: admission.String(), RecheckAt: judged.RecheckAt.UTC(),
		Unhealthy: names(byState[health.Unhealthy]), Suspect: names(byState[health.Suspect]), Unobservable: names(byState[health.Unobservable]),
		verdicts: judged.Verdicts, deferred: admission.Deferred,
	}
	switch blind := len(result.Unobservable) > 0; {
	case blind && len(c.Nodes) == 0:
		result.Message = "The check could not look: no Node of the cluster is in the input."
	case blind:
		result.Message += " The check could not look at every machine: the cluster is not ready."
	case hc.Paused:
		result.Message += " The check or its cluster is paused or being deleted."
	}
	r.Checks = append(r.Checks, result)
	return nil
}

func names(machines []*machine.Snapshot) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	return names
}
