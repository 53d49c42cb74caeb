package anycapi_test

import (
	"encoding/json"
	"testing"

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
	for form, input := range map[string]any{
		"typed":        &typed,
		"a typed list": MachineList{Items: []Machine{typed}},
		"a slice":      []*Machine{nil, &typed},
		"unstructured": []Unstructured{{newMachine("m")}},
		"bytes":        []byte(text),
		"an array":     json.RawMessage(" [" + text + "]"),
		"a List":       []byte(`{"apiVersion": "v1", "kind": "List", "items": [` + text + `]}`),
		"an Object":    anycapi.Object{Kind: "Machine", Name: "m"},
	} {
		objects, err := anycapi.Decode(input)
		require.NoError(t, err, form)
		require.Len(t, objects, 1, form)
		assert.Equal(t, "Machine m", objects[0].Kind+" "+objects[0].Name, form)
	}
}

func TestErrorsNameTheObjectAndTheField(t *testing.T) {
	as := func(o object, apiVersion string) object { o["apiVersion"] = apiVersion; return o }
	for want, input := range map[string]any{
		`Machine "default/m": apiVersion "cluster.x-k8s.io/v1alpha4" is not supported`:    as(newMachine("m"), "cluster.x-k8s.io/v1alpha4"),
		`Machine "default/m": apiVersion "machine.openshift.io/v1beta1" is not`:           as(newMachine("m"), "machine.openshift.io/v1beta1"),
		`RKE2ControlPlane "default/cp": apiVersion "controlplane.cluster.x-k8s.io/v2" is`: as(newObject("RKE2ControlPlane", "cp"), "controlplane.cluster.x-k8s.io/v2"),
		`Secret "": kind: not a Cluster`:                                                  Secret{},
		`an object "m": kind: not set`:                                                    object{"metadata": object{"name": "m"}},
		`Cluster "": Kind: only a Machine or a Node can be filled in by hand`:             anycapi.Object{Kind: "Cluster"},
		`Machine "default/m": spec.version: got number, want string`:                      newMachine("m").set("spec.version", 1.34),
		`Machine "default/m": status.conditions: got string, want array`:                  newMachine("m").set("status.conditions", "fine"),
		`Machine "default/m": metadata.labels: got array, want object`:                    newMachine("m").set("metadata.labels", []int{}),
		`Machine "default/m": metadata.creationTimestamp: not an RFC 3339 time`:           newMachine("m").set("metadata.creationTimestamp", "today"),
		`MachineSet "default/a": spec.replicas: got string, want integer`:                 newObject("MachineSet", "a").set("spec.replicas", "3"),
		`MachineSet "default/a": spec.remediation.maxInFlight: not a number or a string`:  newObject("MachineSet", "a").set("spec.remediation.maxInFlight", true),
		`Cluster "default/other": it is a second Cluster`:                                 []object{newObject("Cluster", "demo"), newObject("Cluster", "other")},
		`a value of type string is not an object; pass JSON as a []byte`:                  "machines.yaml",
		`the input is not JSON, at byte 12`:                                               []byte(`{"kind": "Li`),
		`unsupported type: func()`:                                                        object{"spec": func() {}},
	} {
		_, err := anycapi.Read(input)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPlanNeedsOneOwnerOfItsKind(t *testing.T) {
	d := checkedFleet()
	objects := d.read(t)
	_, controlPlane := objects.ControlPlane(d["a"], now)
	_, set := objects.MachineSet(d["md"])
	_, deployment := objects.MachineDeployment(nil)
	_, check := objects.MachineHealthCheck([]object{d["mhc"], d["mhc"]})
	_, unreadable := objects.MachineSet(7)
	_, unread := new(anycapi.Objects).MachineSet(d["a"])
	_, notAMachine := anycapi.Conditions{}.Snapshots(d["a"], "")
	_, noObject := anycapi.Conditions{}.Snapshots(true, "")
	for want, err := range map[string]error{
		`MachineSet "default/a": kind: want a ControlPlane`:       controlPlane,
		`MachineDeployment "default/md": kind: want a MachineSet`: set,
		`the owner is nil`: deployment,
		`want one MachineHealthCheck, not a list of 2 objects`:         check,
		`a value of type int is not an object; pass JSON as a []byte`:  unreadable,
		`the Objects did not come from Read`:                           unread,
		`MachineSet "default/a": kind: want a Machine`:                 notAMachine,
		`a value of type bool is not an object; pass JSON as a []byte`: noObject,
	} {
		assert.EqualError(t, err, "anycapi: "+want)
	}
}
