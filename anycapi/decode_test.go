package anycapi_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// Machine and MachineList are typed objects as a client returns them, with no kind or version.
type (
	Machine struct {
		Metadata object `json:"metadata"`
	}
	MachineList struct {
		Items []Machine `json:"items"`
	}
	Secret struct{}
)

// Unstructured, like the real one, marshals itself only through a pointer.
type Unstructured struct{ Object object }

func (u *Unstructured) MarshalJSON() ([]byte, error) { return json.Marshal(u.Object) }

func TestEveryFormOfAnObject(t *testing.T) {
	const text = `{"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": {"name": "m"}}`
	typed := Machine{Metadata: object{"name": "m"}}
	decoded, err := anycapi.Decode(typed)
	require.NoError(t, err)
	for form, input := range map[string]any{
		"typed":        &typed,
		"a typed list": MachineList{Items: []Machine{typed}},
		"a slice":      []*Machine{nil, &typed},
		"unstructured": []Unstructured{{newMachine("m")}},
		"bytes":        []byte(text),
		"an array":     json.RawMessage(" [" + text + "]"),
		"a List":       []byte(`{"apiVersion": "v1", "kind": "List", "items": [` + text + `]}`),
		"an Object":    decoded[0],
	} {
		objects, err := anycapi.Decode(input)
		require.NoError(t, err, form)
		require.Len(t, objects, 1, form)
		assert.Equal(t, "Machine m", objects[0].Kind+" "+objects[0].Name, form)
	}
}

func TestNoObjectInheritsFromTheOneBefore(t *testing.T) {
	full := newMachine("full").report("NodeHealthy=False/NodeDeleted").set("status.v1beta2.conditions", conditions("Ready=True"))
	bare := newObject("Machine", "bare").set("status.conditions", []object{{"type": "NodeHealthy"}})
	both, err := anycapi.Decode([]object{full, bare})
	require.NoError(t, err)
	alone, err := anycapi.Decode(bare)
	require.NoError(t, err)
	assert.Equal(t, alone[0], both[1])
}

func TestAContinueTokenIsNotRead(t *testing.T) {
	// Rancher's support bundles write the first in whole lists, and controller-runtime's cache the second.
	for _, token := range []string{"null", "continue-not-supported"} {
		objects, err := anycapi.Decode(object{"kind": "List", "metadata": object{"continue": token}, "items": []object{newMachine("m")}})
		require.NoError(t, err)
		assert.Len(t, objects, 1)
	}
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(open, closing string, depth int) []byte {
		return []byte(strings.Repeat(open, depth) + `{"kind": "Machine"}` + strings.Repeat(closing, depth))
	}
	const list = `{"kind": "List", "items": [`
	objects, err := anycapi.Decode(nested(list, "]}", 32))
	require.NoError(t, err)
	require.Len(t, objects, 1)

	type LoopList struct {
		Items []*LoopList `json:"items"`
		Kind  string      `json:"kind"`
	}
	slice, typed, unstructured := make([]any, 2), &LoopList{Kind: "List"}, object{"kind": "List"}
	var pointer any
	slice[0], slice[1], pointer, typed.Items, unstructured["items"] = slice, slice, &pointer, []*LoopList{typed, typed}, []any{unstructured}
	for form, input := range map[string]any{
		"Lists": nested(list, "]}", 3000), "arrays": nested("[", "]", 33), "a slice": slice, "a pointer": pointer, "a typed list": typed,
	} {
		_, err := anycapi.Decode(input)
		assert.EqualError(t, err, "anycapi: lists or pointers are nested more than 32 deep, or one contains itself", form)
	}
	_, err = anycapi.Decode(unstructured)
	assert.ErrorContains(t, err, "encountered a cycle")
}

func TestErrorsNameTheObjectAndTheField(t *testing.T) {
	as := func(o object, apiVersion string) object { o["apiVersion"] = apiVersion; return o }
	for want, input := range map[string]any{
		`Machine "default/m": apiVersion "cluster.x-k8s.io/v1alpha4" is not supported`:    as(newMachine("m"), "cluster.x-k8s.io/v1alpha4"),
		`Machine "default/m": apiVersion "machine.openshift.io/v1beta1" is not`:           as(newMachine("m"), "machine.openshift.io/v1beta1"),
		`RKE2ControlPlane "default/cp": apiVersion "controlplane.cluster.x-k8s.io/v2" is`: as(newObject("RKE2ControlPlane", "cp"), "controlplane.cluster.x-k8s.io/v2"),
		`Secret "": kind: not a Cluster`:                                                  Secret{},
		`an object "m": kind: not set`:                                                    object{"metadata": object{"name": "m"}},
		`Machine "m": the Object did not come from Decode`:                                anycapi.Object{Kind: "Machine", Name: "m"},
		`Machine "default/m": spec.version: got number, want string`:                      newMachine("m").set("spec.version", 1.34),
		`Machine "default/m": status.conditions: got string, want array`:                  newMachine("m").set("status.conditions", "fine"),
		`Machine "default/m": metadata.labels: got array, want object`:                    newMachine("m").set("metadata.labels", []int{}),
		`Machine "default/m": metadata.creationTimestamp: not an RFC 3339 time`:           newMachine("m").set("metadata.creationTimestamp", "today"),
		`MachineSet "default/a": spec.replicas: got string, want integer`:                 newObject("MachineSet", "a").set("spec.replicas", "3"),
		`MachineSet "default/a": spec.remediation.maxInFlight: not a number or a string`:  newObject("MachineSet", "a").set("spec.remediation.maxInFlight", true),
		`Cluster "default/demo": status.failureDomains: got string, want array`:           newObject("Cluster", "demo").set("status.failureDomains", "a"),
		`Cluster "default/demo": spec.paused: got string, want bool`:                      newObject("Cluster", "demo").set("spec.paused", "yes"),
		`Cluster "default/other": it is a second Cluster`:                                 []object{newObject("Cluster", "demo"), newObject("Cluster", "other")},
		`a value of type string is not an object; pass JSON as a []byte`:                  "machines.yaml",
		`the input is not JSON, at byte 12`:                                               []byte(`{"kind": "Li`),
		`unsupported type: func()`:                                                        object{"spec": func() {}},
	} {
		_, err := anycapi.Read(input)
		assert.ErrorContains(t, err, want)
	}
}

func TestBadArgumentsOfAPlan(t *testing.T) {
	d := checkedFleet()
	objects := d.read(t)
	_, controlPlane := objects.ControlPlane(d["a"], now)
	_, noTime := objects.ControlPlane(newKubeadm()["cp"], time.Time{})
	_, set := objects.MachineSet(d["md"])
	_, deployment := objects.MachineDeployment((*Machine)(nil))
	_, check := objects.MachineHealthCheck([]object{d["mhc"], d["mhc"]})
	_, unreadable := objects.MachineSet(7)
	_, unread := new(anycapi.Objects).MachineSet(d["a"])
	_, notAMachine := anycapi.Conditions{}.Snapshots(d["a"], "")
	_, noObject := anycapi.Conditions{}.Snapshots(true, "")
	for want, err := range map[string]error{
		`MachineSet "default/a": kind: want a ControlPlane`:            controlPlane,
		`MachineDeployment "default/md": kind: want a MachineSet`:      set,
		`now is the zero time`:                                         noTime,
		`the owner is nil`:                                             deployment,
		`want one MachineHealthCheck, not a list of 2 objects`:         check,
		`a value of type int is not an object; pass JSON as a []byte`:  unreadable,
		`the Objects did not come from Read`:                           unread,
		`MachineSet "default/a": kind: want a Machine`:                 notAMachine,
		`a value of type bool is not an object; pass JSON as a []byte`: noObject,
	} {
		assert.EqualError(t, err, "anycapi: "+want)
	}
}

func TestAMapOfMachinesIsAList(t *testing.T) {
	type name struct{ namespace, name string }
	a, b, c := Machine{object{"name": "a"}}, Machine{object{"name": "b"}}, Machine{object{"name": "c"}}
	for form, input := range map[string]any{
		"pointers":     map[string]*Machine{"a": &a, "b": &b, "c": &c, "nil": nil},
		"values":       map[name]Machine{{"n", "a"}: a, {"n", "b"}: b, {"n", "c"}: c},
		"lists":        map[string][]Machine{"x": {a, b}, "y": {c}},
		"unstructured": demo{"a": newMachine("a"), "b": newMachine("b"), "c": newMachine("c")},
	} {
		owned, err := anycapi.Conditions{}.Snapshots(input, "")
		require.NoError(t, err, form)
		assert.Equal(t, "a b c", names(owned), form)

		objects, err := anycapi.Decode(input)
		require.NoError(t, err, form)
		assert.Equal(t, "abc", objects[0].Name+objects[1].Name+objects[2].Name, form)
	}
	for range 10 {
		_, err := anycapi.Decode(demo{"a": newObject("Secret", "a"), "b": newObject("Secret", "b"), "c": newObject("Secret", "c")})
		require.ErrorContains(t, err, `Secret "default/a"`, "the error is the same in any order")
	}
}
