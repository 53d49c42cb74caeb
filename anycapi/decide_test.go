package anycapi_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

var errHook = errors.New("connection refused")

func (d demo) decide(t require.TestingT, owner string, hooks anycapi.Hooks) anycapi.Decision {
	decision, err := d.read(t).Decide(d[owner], now, hooks)
	require.NoError(t, err)
	return decision
}

// listing is a hook whose list has the named members. A name with a leading "-" is not live.
func listing(names string) func() ([]health.Member, error) {
	return func() (members []health.Member, _ error) {
		for _, name := range strings.Fields(names) {
			members = append(members, health.Member{NodeName: strings.TrimPrefix(name, "-"), Live: name[0] != '-'})
		}
		return members, nil
	}
}

func failingList() ([]health.Member, error) { return []health.Member{{NodeName: "m1"}}, errHook }

func oneOf(names string) func(string) bool {
	return func(name string) bool { return slices.Contains(strings.Fields(names), name) }
}

func deleting(name string) func(demo) {
	return setting(name, "metadata.deletionTimestamp", now.Add(-time.Minute))
}

func neverServed(d demo) {
	noMachines(d)
	d["demo"].set("status.conditions", conditions("InfrastructureReady=True")).set("status.failureDomains", nil)
}

func failedFirstBoot(d demo) {
	neverServed(d)
	d.add(newMachine("m1")).ownedBy(d["cp"]).set("status.nodeRef", nil).report(awaitingRepair)
}

func TestDecideGivesTheStepAndItsRecords(t *testing.T) {
	decision := kubeadmWith(deadServer).decide(t, "cp", anycapi.Hooks{Members: listing("-m1 m2 m3")})
	assert.Equal(t, "Delete Repair m1", brief(decision.Step))
	assert.Equal(t, map[string]string{
		anycapi.InitializedAnnotation: "true",
		anycapi.LastAttemptAnnotation: `{"machine":"m1","timestamp":"2026-06-01T12:00:00Z","retryCount":0}`,
		anycapi.SetbacksAnnotation:    `{"a":"2026-06-01T12:00:00Z"}`, // it has failed since its creation
	}, decision.Records.Owner)
}

func TestDecideBadInput(t *testing.T) {
	twice := anycapi.Hooks{Members: listing("m1 m2 m3"), AdjustControlPlane: func(p *rollout.ControlPlane) { p.Owned = append(p.Owned, p.Owned[0]) }}
	negative := anycapi.Hooks{
		CanUpdate:     func(string) (bool, error) { return true, nil },
		AdjustWorkers: func(p *rollout.Workers) { p.MinReady = -1 },
	}
	for want, tt := range map[string]struct {
		d     demo
		owner string
		hooks anycapi.Hooks
	}{
		"Machine":       {kubeadmWith(), "m1", anycapi.Hooks{}},
		"spec.replicas": {kubeadmWith(setting("cp", "spec.replicas", nil)), "cp", anycapi.Hooks{}},
		"spec.deletion": {newFleet().with(setting("a", "spec.deletion.order", "Loudest")), "a", anycapi.Hooks{}},
		`"m1"`:          {kubeadmWith(deadServer), "cp", twice},
		"MinReady":      {newFleet(), "md", negative},
	} {
		decision, err := tt.d.read(t).Decide(tt.d[tt.owner], now, tt.hooks)
		require.ErrorContains(t, err, want)
		assert.Zero(t, decision, want)
	}
}

func TestTheOutdatedHookAddsToTheObjects(t *testing.T) {
	servers := anycapi.Hooks{Members: listing("m1 m2 m3 m4"), Outdated: oneOf("m2")}
	surged := kubeadmWith(moreServers("m4"))
	assert.Equal(t, "Delete Outdated m2", brief(surged.decide(t, "cp", servers).Step))

	servers.Outdated = oneOf("")
	surged["cp"].set("spec.rollout.after", hourAgo.Add(time.Minute))
	surged["m4"].set("metadata.creationTimestamp", now.Add(-30*time.Minute))
	assert.Equal(t, "Delete Outdated m1", brief(surged.decide(t, "cp", servers).Step))

	workers := anycapi.Hooks{Outdated: oneOf("a3")}
	d := newFleet().with(noSurge)
	objects := d.read(t)
	decision, err := objects.Decide(d["md"], now, workers)
	require.NoError(t, err)
	assert.Equal(t, "Delete Outdated a3", brief(decision.Step))
	plan, err := objects.MachineDeployment(d["md"])
	require.NoError(t, err)
	assert.Equal(t, "None Settled", nextOf(t, plan), "the objects keep no hook")

	assert.Equal(t, "None Settled", brief(d.decide(t, "a", workers).Step))
	assert.Equal(t, "None Settled", brief(d.with(setting("md", "spec.rollout.strategy.type", "OnDelete")).decide(t, "md", workers).Step))
}

func TestADecisionIsRecheckedWhenAServerExpires(t *testing.T) {
	hooks, soon := anycapi.Hooks{Members: listMembers}, now.Add(time.Hour)
	assert.Zero(t, kubeadmWith().decide(t, "cp", hooks).Step.RecheckAt)
	for _, d := range []demo{
		kubeadmWith(setting("cp", "spec.rollout.after", soon)),
		kubeadmWith(setting("cp", "spec.rollout.before.certificatesExpiryDays", 7), setting("m2", "status.certificatesExpiryDate", soon.AddDate(0, 0, 7))),
	} {
		step := d.decide(t, "cp", hooks).Step
		assert.Equal(t, "None Settled", brief(step))
		assert.WithinDuration(t, soon, step.RecheckAt, time.Second)
		later, err := d.read(t).Decide(d["cp"], step.RecheckAt, hooks)
		require.NoError(t, err)
		assert.Equal(t, rollout.Create, later.Step.Action)
	}
}

func TestMembersAreFetchedOnlyIfTheStepNeedsThem(t *testing.T) {
	for _, tt := range []struct {
		d     demo
		want  string
		calls int
	}{
		{kubeadmWith(), "None Settled", 1},
		{kubeadmWith(deadServer), "Delete Repair m1", 1},
		{kubeadmWith(neverServed), "Create FirstMachine +any", 0},
		{kubeadmWith(failedFirstBoot), "Delete Repair m1", 0},
		{kubeadmWith(deleting("m1")), "Wait Deleting", 0},
		{kubeadmWith(setting("demo", "spec.paused", true)), "None Paused", 0},
		{kubeadmWith(deadServer, setting("cp", "spec.kubeadmConfigSpec.clusterConfiguration.etcd.external.endpoints", []string{"etcd"})), "Delete Repair m1", 0},
	} {
		calls := 0
		decision := tt.d.decide(t, "cp", anycapi.Hooks{Members: func() ([]health.Member, error) { calls++; return etcdMembers, nil }})
		assert.Equal(t, tt.want, brief(decision.Step))
		assert.Equal(t, tt.calls, calls, tt.want)
	}
}

func TestAMissingListBlocksAndNamesTheCause(t *testing.T) {
	optional := func(p *rollout.ControlPlane) { p.RequireMembers = false }
	for cause, hooks := range map[string]anycapi.Hooks{
		"Hooks.Members is nil":                     {},
		"Hooks.Members gave no members":            {Members: listing("")},
		"connection refused":                       {Members: failingList},
		"could not be fetched: connection refused": {Members: failingList, AdjustControlPlane: optional},
	} {
		decision := kubeadmWith(deadServer).decide(t, "cp", hooks)
		assert.Equal(t, "Blocked NoMemberList", brief(decision.Step))
		require.ErrorContains(t, decision.Step.Err, cause)
		assert.Contains(t, decision.Why("m1"), cause)
		assert.Equal(t, now.Add(30*time.Second), decision.Step.RecheckAt)
		assert.Equal(t, anycapi.Deferred, decision.Outcomes["m1"])
		assert.Equal(t, "true", decision.Records.Owner[anycapi.InitializedAnnotation])
	}
	assert.Equal(t, "Delete Repair m1", brief(kubeadmWith(deadServer).decide(t, "cp", anycapi.Hooks{AdjustControlPlane: optional}).Step))
}

func noRetries(d demo) {
	d["cp"].set("spec.remediation.maxRetry", 0)
	d["m1"].annotate(anycapi.HistoryAnnotation, `{"machine":"m0","timestamp":"2026-06-01T11:30:00Z","retryCount":0}`)
}

func TestOutcomes(t *testing.T) {
	type outcomes = map[string]anycapi.Outcome
	const recovered = "HealthCheckSucceeded=True OwnerRemediated=False"
	for story, tt := range map[string]struct {
		d     demo
		owner string
		want  outcomes
		why   string // of m1 or a1
	}{
		"none is marked":     {kubeadmWith(), "cp", outcomes{}, "m1 stays"},
		"one goes first":     {kubeadmWith(reporting("m1 m2", awaitingRepair)), "cp", outcomes{"m1": anycapi.Goes, "m2": anycapi.Deferred}, "m1 goes"},
		"it drains":          {kubeadmWith(deadServer, deleting("m1")), "cp", outcomes{"m1": anycapi.Goes}, "being deleted"},
		"it has recovered":   {kubeadmWith(reporting("m1", recovered)), "cp", outcomes{"m1": anycapi.Recovered}, "m1 stays"},
		"it recovered late":  {kubeadmWith(reporting("m1", recovered), deleting("m1")), "cp", outcomes{}, "being deleted"},
		"etcd needs it":      {kubeadmWith(askedFor("m1"), reporting("m2", etcdDown)), "cp", outcomes{"m1": anycapi.CannotRepair}, "another machine is broken"},
		"it has no retries":  {kubeadmWith(deadServer, noRetries), "cp", outcomes{"m1": anycapi.CannotRepair}, "retr"},
		"the owner pauses":   {kubeadmWith(deadServer, setting("demo", "spec.paused", true)), "cp", nil, "paused"},
		"one slot for two":   {newFleet().with(oneSlot, askedFor("a1"), reporting("a3", markedDead)), "a", outcomes{"a1": anycapi.Deferred, "a3": anycapi.Goes}, "MachineDeployment/md"},
		"its set is old":     {newFleet().with(makeOld, reporting("a1", markedDead)), "a", outcomes{"a1": anycapi.CannotRepair}, "old revision"},
		"another set's":      {newFleet().with(reporting("b1", markedDead)), "a", outcomes{}, "a1 stays"},
		"in each set of all": {newFleet().with(reporting("a1 b1", markedDead)), "md", outcomes{"a1": anycapi.Goes, "b1": anycapi.Goes}, "a1 goes"},
	} {
		t.Run(story, func(t *testing.T) {
			decision := tt.d.decide(t, tt.owner, anycapi.Hooks{Members: listMembers})
			assert.Equal(t, tt.want, decision.Outcomes, decision.Step)
			assert.Contains(t, decision.Why("m1")+decision.Why("a1"), tt.why)
			assert.Empty(t, decision.Why("stranger"))
		})
	}
}

func TestDecisionMayLeave(t *testing.T) {
	drains := kubeadmWith(deleting("m1"))
	lastOfOne := kubeadmWith(deleting("m1"), setting("cp", "spec.replicas", 1), func(d demo) { delete(d, "m3") })
	for story, tt := range map[string]struct {
		d                  demo
		members            func() ([]health.Member, error)
		successor, refusal string
	}{
		"the others are live":            {drains, listing("m1 m2 m3"), "m2", ""},
		"a rollout of one replica":       {lastOfOne, listing("m1 m2"), "m2", ""},
		"a first machine never served":   {kubeadmWith(failedFirstBoot, deleting("m1")), failingList, "", ""},
		"another is cut off":             {drains, listing("m1 -m2 m3"), "", "m1 may not"},
		"another restarts":               {kubeadmWith(deleting("m1"), reporting("m2", "Updating=True@1m")), listing("m1 m2 m3"), "", "m1 may not"},
		"the owner is paused":            {kubeadmWith(deleting("m1"), setting("demo", "spec.paused", true)), listing("m1 m2 m3"), "", "paused"},
		"the list cannot be fetched":     {drains, failingList, "", "connection refused"},
		"there is no hook":               {drains, nil, "", "Hooks.Members is nil"},
		"the list has a member twice":    {drains, listing("m1 m2 m2"), "", `m2`},
		"the machine is not yet leaving": {kubeadmWith(deadServer), listing("-m1 m2 m3"), "", `no deleting Machine named "m1"`},
	} {
		t.Run(story, func(t *testing.T) {
			successor, err := tt.d.decide(t, "cp", anycapi.Hooks{Members: tt.members}).MayLeave("m1")
			assert.Equal(t, tt.successor, successor)
			if tt.refusal == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tt.refusal)
			}
		})
	}
	_, err := newFleet().with(deleting("a1")).decide(t, "a", anycapi.Hooks{}).MayLeave("a1")
	require.EqualError(t, err, "anycapi: the decision is not for a control plane")
}
