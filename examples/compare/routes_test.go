package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// This file shows that typed objects, as a client returns them, and unstructured ones give the same plans.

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
func requireSamePlans(t require.TestingT, items []unstructured.Unstructured, now time.Time) (plans int) {
	var typedItems []any
	for _, item := range items {
		typedItems = append(typedItems, typed(t, item))
	}
	fromJSON, err := anycapi.Read(items)
	require.NoError(t, err)
	fromTyped, err := anycapi.Read(typedItems)
	require.NoError(t, err)

	for i, item := range items {
		if want := planOf(fromJSON, item.GetKind(), item, now); want != "" {
			require.Equal(t, want, planOf(fromTyped, item.GetKind(), typedItems[i], now), item.GetName())
			plans++
		}
	}
	return plans
}

// planOf returns "" for a kind that has no plan.
func planOf(objects *anycapi.Objects, kind string, owner any, now time.Time) string {
	switch kind {
	case "KubeadmControlPlane":
		plan, err := objects.ControlPlane(owner, now)
		plan.RequireMembers = false // or every step would be the same
		return outcome(plan, err)(now)
	case "MachineSet":
		return outcome(objects.MachineSet(owner))(now)
	case "MachineDeployment":
		return outcome(objects.MachineDeployment(owner))(now)
	case "MachineHealthCheck":
		hc, err := objects.MachineHealthCheck(owner)
		if err != nil {
			return err.Error()
		}
		report, judgeErr := hc.Check.Judge(hc.Machines, now)
		admission, admitErr := hc.Repairs.Admit(report.Verdicts)
		return fmt.Sprintln(dump(reflect.ValueOf(hc)), dump(reflect.ValueOf(admission)), judgeErr, admitErr)
	}
	return ""
}

// outcome puts a plan in words: its fields, and what it makes of every machine.
func outcome[P interface {
	Explain(time.Time) (rollout.Explanation, error)
}](plan P, err error) func(time.Time) string {
	return func(now time.Time) string {
		if err != nil {
			return err.Error()
		}
		why, err := plan.Explain(now)
		return fmt.Sprintln(dump(reflect.ValueOf(plan)), dump(reflect.ValueOf(why)), why.Step, err)
	}
}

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
