package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/capi"
	"github.com/machinepolicy/machinepolicy/capi/fromv1beta1" //nolint:staticcheck // it must keep working
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file shows that capi, from typed objects, and anycapi, from JSON, give the same plans.

func TestBothRoutesAgreeOnEveryRecording(t *testing.T) {
	files, err := filepath.Glob("../explain/testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		if strings.HasSuffix(file, ".nodes.yaml") {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			items := itemsIn(t, file)
			if nodes, _ := filepath.Glob(strings.TrimSuffix(file, "yaml") + "nodes.yaml"); nodes != nil {
				items = append(items, itemsIn(t, nodes[0])...)
			}
			require.Positive(t, requireSamePlans(t, items, recordedAt))
		})
	}
}

func itemsIn(t testing.TB, file string) []unstructured.Unstructured {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	var list unstructured.UnstructuredList
	require.NoError(t, yaml.Unmarshal(data, &list))
	return list.Items
}

// requireSamePlans returns how many plans it compared.
func requireSamePlans(t require.TestingT, items []unstructured.Unstructured, now time.Time) int {
	generic, err := anycapi.Read(items)
	require.NoError(t, err)
	typed, checks := typedObjects(t, items)

	var want []string
	for _, kind := range []string{"KubeadmControlPlane", "MachineSet", "MachineDeployment", "MachineHealthCheck", "Machine"} {
		for _, item := range items {
			switch {
			case item.GetKind() != kind:
			case kind == "KubeadmControlPlane":
				want = append(want, outcome(generic.ControlPlane(item, time.Time{}))(now))
			case kind == "MachineSet":
				want = append(want, outcome(generic.MachineSet(item))(now))
			case kind == "MachineDeployment":
				want = append(want, outcome(generic.MachineDeployment(item))(now))
			case kind == "MachineHealthCheck":
				hc, err := generic.MachineHealthCheck(item)
				want = append(want, repairs(hc.Machines, hc.Check, hc.Repairs, err, now))
			default:
				snapshots, err := anycapi.Conditions{}.Snapshots(item, "v1.34.1")
				require.NoError(t, err)
				want = append(want, describe(snapshots...))
			}
		}
	}
	var got []string
	for _, kcp := range typed.KubeadmControlPlanes {
		plan, err := typed.KubeadmControlPlane(&kcp)
		got = append(got, outcome(plan, err)(now))

		// This route reads no spec, and is otherwise the same.
		other, otherErr := typed.ControlPlane(&kcp, *kcp.Spec.Replicas, kcp.Spec.Version) //nolint:staticcheck // it must keep working
		if other.RetryLimits = plan.RetryLimits; plan.DeleteFirst {
			other.DeleteFirst, other.Budgets = true, plan.Budgets // the scope of a freeze depends on it
		}
		require.Equal(t, got[len(got)-1], outcome(other, otherErr)(now))
	}
	for _, set := range typed.MachineSets {
		got = append(got, outcome(typed.MachineSet(&set))(now))
	}
	for _, md := range typed.MachineDeployments {
		got = append(got, outcome(typed.MachineDeployment(&md))(now))
	}
	for _, mhc := range checks {
		hc, err := typed.MachineHealthCheck(mhc)
		got = append(got, repairs(hc.Machines, hc.Check, hc.Repairs, err, now))
	}
	for _, s := range typed.Conditions.Snapshots(typed.Machines, "v1.34.1") {
		got = append(got, describe(s))
	}
	require.Equal(t, want, got)
	return len(want) - len(typed.Machines)
}

func typedObjects(t require.TestingT, items []unstructured.Unstructured) (o capi.Objects, checks []*clusterv1.MachineHealthCheck) {
	for _, item := range items {
		switch item.GetKind() {
		case "Cluster":
			o.Cluster = typed(t, item, fromv1beta1.Cluster)
		case "KubeadmControlPlane":
			o.KubeadmControlPlanes = append(o.KubeadmControlPlanes, *typed(t, item, fromv1beta1.KubeadmControlPlane))
		case "MachineDeployment":
			o.MachineDeployments = append(o.MachineDeployments, *typed(t, item, fromv1beta1.MachineDeployment))
		case "MachineSet":
			o.MachineSets = append(o.MachineSets, *typed(t, item, fromv1beta1.MachineSet))
		case "Machine":
			o.Machines = append(o.Machines, *typed(t, item, fromv1beta1.Machine))
		case "MachineHealthCheck":
			checks = append(checks, typed(t, item, fromv1beta1.MachineHealthCheck))
		case "Node":
			o.Nodes = append(o.Nodes, *typed[corev1.Node, corev1.Node](t, item, nil))
		}
	}
	return o, checks
}

func typed[Old, T any](t require.TestingT, item unstructured.Unstructured, convert func(*Old) (*T, error)) *T {
	data, err := item.MarshalJSON()
	require.NoError(t, err)
	old, object := new(Old), new(T)
	if !strings.HasSuffix(item.GetAPIVersion(), "v1beta1") {
		require.NoError(t, json.Unmarshal(data, object))
		return object
	}
	require.NoError(t, json.Unmarshal(data, old))
	object, err = convert(old)
	require.NoError(t, err)
	return object
}

// outcome puts a plan in words: its fields, and what it makes of every machine.
func outcome[P interface {
	Explain(time.Time) (rollout.Explanation, error)
}](plan P, err error) func(time.Time) string {
	return func(now time.Time) string {
		if err != nil {
			return strings.TrimPrefix(err.Error(), "any")
		}
		why, err := plan.Explain(now)
		return fmt.Sprintln(dump(reflect.ValueOf(plan)), dump(reflect.ValueOf(why)), why.Step, err)
	}
}

func repairs(machines []*machine.Snapshot, check health.Check, r health.Repairs, err error, now time.Time) string {
	if err != nil {
		return strings.TrimPrefix(err.Error(), "any")
	}
	report, judgeErr := check.Judge(machines, now)
	admission, admitErr := r.Admit(report.Verdicts)
	return fmt.Sprintln(describe(machines...), dump(reflect.ValueOf(check)), dump(reflect.ValueOf(admission)), judgeErr, admitErr)
}

func describe(machines ...*machine.Snapshot) string { return dump(reflect.ValueOf(machines)) }

// dump prints exported data. Unlike fmt it follows pointers, and ignores time zones and functions.
func dump(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Func:
		return fmt.Sprint(v.IsNil())
	case reflect.Pointer:
		if !v.IsNil() {
			return dump(v.Elem())
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, dump(item))
		}
	case reflect.Struct:
		switch value := v.Interface().(type) {
		case time.Time:
			return value.UTC().String()
		case health.Limit:
			return value.String()
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				parts = append(parts, field.Name+":"+dump(value))
			}
		}
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, " ") + "}"
}
