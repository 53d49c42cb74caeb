package anycapi_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// An updater is a CanUpdate hook that notes its calls.
type updater struct {
	agrees func(string) bool
	asked  []string
}

func (u *updater) canUpdate(name string) (bool, error) {
	u.asked = append(u.asked, name)
	return u.agrees(name), nil
}

func deleteFirst(d demo) { d["cp"].set("spec.rollout.strategy.rollingUpdate.maxSurge", 0) }

func TestCanUpdateIsAskedOnlyAboutMachinesWhoseTurnHasCome(t *testing.T) {
	allOld := reporting("m1 m2 m3", outdated)
	expired := setting("cp", "spec.rollout.after", now.Add(-time.Minute))
	for _, tt := range []struct {
		d            demo
		agrees, want string
		asked        []string
	}{
		{kubeadmWith(), "m1", "None Settled", nil},
		{kubeadmWith(allOld, deleteFirst), "m1 m2 m3", "Update Outdated", []string{"m1"}},
		{kubeadmWith(allOld, deleteFirst), "m2 m3", "Delete Outdated m1", []string{"m1"}},
		{kubeadmWith(allOld, deadServer), "m1 m2 m3", "Delete Repair m1", nil},
		{kubeadmWith(allOld, setting("cp", "spec.replicas", 5)), "m1", "Create ScaleUp +c", nil},
		{kubeadmWith(expired, deleteFirst), "m1 m2 m3", "Delete Outdated m1", nil},
	} {
		u := updater{agrees: oneOf(tt.agrees)}
		step := tt.d.decide(t, "cp", anycapi.Hooks{CanUpdate: u.canUpdate, Members: listMembers}).Step
		assert.Equal(t, tt.want, brief(step))
		assert.Equal(t, tt.asked, u.asked, tt.want)
	}
}

func TestTheCallersInPlaceNarrowsCanUpdate(t *testing.T) {
	u := updater{agrees: oneOf("a1")}
	step := newFleet().with(noSurge, reporting("a1", outdated)).decide(t, "md", anycapi.Hooks{
		CanUpdate:     u.canUpdate,
		AdjustWorkers: func(p *rollout.Workers) { p.InPlace = func(*machine.Snapshot) bool { return false } },
	}).Step
	assert.Equal(t, "Delete Outdated a1", brief(step))
	assert.Empty(t, u.asked)
}

func TestAFailingCanUpdateReplacesNothing(t *testing.T) {
	d := newFleet().with(noSurge, reporting("a1", outdated))
	const setbacks = `{"b":"2026-06-01T11:55:00Z"}`
	d["md"].annotate(anycapi.SetbacksAnnotation, setbacks)
	decision := d.decide(t, "md", anycapi.Hooks{CanUpdate: func(string) (bool, error) { return false, errHook }})
	assert.Equal(t, "Blocked because it is not known whether a1 can be updated in place: connection refused.", decision.Step.String())
	require.ErrorIs(t, decision.Step.Err, errHook)
	assert.Equal(t, now.Add(30*time.Second), decision.Step.RecheckAt)
	assert.Empty(t, decision.Records.Owner, "the setbacks stay as they are")
	assert.Equal(t, "Remove that cause, or wait until it passes.", decision.Step.Remedy())
}

func TestANewSpecSoonAfterAnUpdateIsNoFallback(t *testing.T) {
	hooks := anycapi.Hooks{Members: listing("m1 m2 m3"), CanUpdate: func(string) (bool, error) { return true, nil }}
	for conditionText, want := range map[string]string{
		"Updating=False@20m UpToDate=False@10m": "Update Outdated",
		"Updating=False@20m UpToDate=False@30m": "Blocked UpdateStuck",
	} {
		assert.Equal(t, want, brief(kubeadmWith(deleteFirst, reporting("m1", conditionText)).decide(t, "cp", hooks).Step))
		assert.Equal(t, want, brief(newFleet().with(noSurge, reporting("a1", conditionText)).decide(t, "md", hooks).Step))
	}
}

// If the old machines were taken to stay, the new one could go beside the one that is up to date.
func TestARefusalMovesTheSurge(t *testing.T) {
	u := updater{agrees: oneOf("")}
	for _, domain := range []string{"a", "b", "c"} {
		d := kubeadmWith(reporting("m1 m2 m3", outdated))
		d.report(map[string]string{"a": "m1", "b": "m2", "c": "m3"}[domain], "UpToDate=True")
		step := d.decide(t, "cp", anycapi.Hooks{Members: listing("m1 m2 m3"), CanUpdate: u.canUpdate}).Step
		require.Equal(t, rollout.Create, step.Action)
		assert.NotContains(t, step.Domains, domain)
	}
}

func goesOn(s rollout.Step) bool { return s.Action != rollout.None && s.Action != rollout.Blocked }

// The peer is the plan that is told every answer beforehand. With mixed answers it may do the same work in another order.
// No pool is short, since a missing machine is created unasked.
func TestAskingAboutFewIsAsGoodAsAskingAboutAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, owner := newFleet(), rapid.SampledFrom([]string{"md", "cp"}).Draw(t, "owner")
		machines, states := []string{"a1", "a2", "a3", "b1"}, []string{"", outdated, outdated, outdated, outdated + nodeNotReady, "Updating=True@1m"}
		if owner == "cp" {
			d, machines = kubeadmWith(moreServers("m4")), []string{"m1", "m2", "m3", "m4"}
		}
		replicas := rapid.IntRange(2, 4).Draw(t, "replicas")
		d[owner].set("spec.replicas", replicas)
		d[owner].set("spec.rollout.strategy.rollingUpdate", object{
			"maxSurge": rapid.IntRange(0, 1).Draw(t, "surge"), "maxUnavailable": rapid.IntRange(0, 2).Draw(t, "unavailable"),
		})
		agrees := map[string]bool{}
		for _, name := range machines {
			state := rapid.SampledFrom(states).Draw(t, name)
			d.report(name, state)
			isReplacedAnyway := owner == "cp" && strings.Contains(state, nodeNotReady)
			agrees[name] = rapid.Bool().Draw(t, "agrees") && !isReplacedAnyway
		}

		u := updater{agrees: func(name string) bool { return agrees[name] }}
		told := func(m *machine.Snapshot) bool { return agrees[m.Name] }
		got := d.decide(t, owner, anycapi.Hooks{Members: listing("m1 m2 m3 m4"), CanUpdate: u.canUpdate}).Step
		want := d.decide(t, owner, anycapi.Hooks{
			Members:            listing("m1 m2 m3 m4"),
			AdjustControlPlane: func(p *rollout.ControlPlane) { p.InPlace = told },
			AdjustWorkers:      func(p *rollout.Workers) { p.InPlace = told },
		}).Step

		require.Equal(t, goesOn(want), goesOn(got), "%v\n%v", want, got)
		if isUnanimous := len(slices.Compact(slices.Collect(maps.Values(agrees)))) == 1; isUnanimous {
			require.Equal(t, want.Action, got.Action)
			require.Equal(t, names(want.Machines), names(got.Machines))
			require.Equal(t, want.Domains, got.Domains)
		}
		require.LessOrEqual(t, filters.Count(got.Machines, filters.And(filters.Outdated, told)), len(machines)-replicas, "only a surplus goes in place of its update")
		for i, name := range u.asked {
			require.NotContains(t, u.asked[:i], name)
		}
		if got.Action == rollout.Update {
			for _, m := range got.Subjects {
				require.Contains(t, u.asked, m.Name)
				require.True(t, told(m))
			}
		}
	})
}

func TestAFailingServerIsReplacedNotUpdated(t *testing.T) {
	const broken = "APIServerPodHealthy=False@10m"
	alone := func(d demo) { delete(d, "m2"); delete(d, "m3"); d["cp"].set("spec.replicas", 1) }
	dayOld := setting("m1", "metadata.creationTimestamp", now.Add(-24*time.Hour))
	for _, tt := range []struct {
		story         string
		edit          func(demo)
		adjust        func(*rollout.ControlPlane)
		members, want string
	}{
		{"it would stay broken, and block the others", reporting("m1", broken), nil, "m1 m2 m3", "Delete Outdated m1"},
		{"its last update was long before", reporting("m1", broken+" Updating=False@5h"), nil, "m1 m2 m3", "Delete Outdated m1"},
		{"but its last update broke it", reporting("m1", broken+" Updating=False@15m UpToDate=False@5m"), nil, "m1 m2 m3", "Update Outdated"},
		{"but it may be a blip", reporting("m1", "APIServerPodHealthy=False@1m"), func(p *rollout.ControlPlane) { p.Grace = time.Second }, "m1 m2 m3", "Update Outdated"},
		{"but the fleet is fixed", reporting("m1", broken), func(p *rollout.ControlPlane) { p.Fixed = true }, "m1 m2 m3", "Update Outdated"},
		{"but it is the only one", func(d demo) { alone(d); d.report("m1", broken) }, nil, "m1", "Update Outdated"},
	} {
		d := kubeadmWith(reporting("m1 m2 m3", outdated), deleteFirst, dayOld, tt.edit)
		u := updater{agrees: oneOf("m1 m2 m3")}
		step := d.decide(t, "cp", anycapi.Hooks{CanUpdate: u.canUpdate, Members: listing(tt.members), AdjustControlPlane: tt.adjust}).Step
		assert.Equal(t, tt.want, brief(step), tt.story)
		assert.Equal(t, step.Action == rollout.Update, slices.Contains(u.asked, "m1"), tt.story)
	}
}
