package anycapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/transcode"
)

// This file has the JSON form of what all kinds share, and of Machines and Nodes.
// Here and elsewhere, one struct reads both versions, because their fields have different names.

type metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace"`
	UID               string            `json:"uid"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	CreationTimestamp timestamp         `json:"creationTimestamp"`
	DeletionTimestamp timestamp         `json:"deletionTimestamp"`
	OwnerReferences   []struct {
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		UID        string `json:"uid"`
		Controller bool   `json:"controller"`
	} `json:"ownerReferences"`
}

func (m metadata) object(kind string) *Object {
	o := &Object{
		Kind: kind, Namespace: m.Namespace, Name: m.Name, UID: m.UID, Labels: m.Labels, Annotations: m.Annotations,
		Deleted: time.Time(m.DeletionTimestamp), created: time.Time(m.CreationTimestamp), isDecoded: true,
	}
	for _, ref := range slices.Backward(m.OwnerReferences) {
		if ref.Controller {
			o.Controller = Reference{Kind: ref.Kind, Name: ref.Name, uid: ref.UID}
		}
	}
	return o
}

func (m metadata) owningCluster() string {
	for _, ref := range m.OwnerReferences {
		if ref.Kind == kindCluster {
			return ref.Name
		}
	}
	return m.Labels[labelCluster]
}

type machineSpec struct {
	ClusterName   string `json:"clusterName"`
	Version       string `json:"version"`
	FailureDomain string `json:"failureDomain"`
	ProviderID    string `json:"providerID"`

	MinReadySeconds int32           `json:"minReadySeconds"` // v1beta2
	ReadinessGates  []readinessGate `json:"readinessGates"`
}

type commonStatus struct {
	// V1beta1 keeps the new-style conditions in v1beta2, and the legacy ones in conditions.
	// V1beta2 keeps the new-style ones in conditions, and the legacy ones in deprecated.
	V1Beta2    conditionList   `json:"v1beta2"`
	Conditions []jsonCondition `json:"conditions"`
	Deprecated struct {
		V1Beta1 struct {
			conditionList
			terminalFailure
		} `json:"v1beta1"`
	} `json:"deprecated"`

	// Only a Machine has the rest.
	terminalFailure
	CertificatesExpiryDate timestamp `json:"certificatesExpiryDate"`
	LastUpdated            timestamp `json:"lastUpdated"` // when its phase last changed
	NodeRef                struct {
		Name string `json:"name"`
	} `json:"nodeRef"`
}

type terminalFailure struct {
	Reason  string `json:"failureReason"`
	Message string `json:"failureMessage"`
}

type conditionList struct {
	Conditions []jsonCondition `json:"conditions"`
}

type jsonCondition struct {
	Type               string    `json:"type"`
	Status             string    `json:"status"`
	Reason             string    `json:"reason"`
	Message            string    `json:"message"`
	LastTransitionTime timestamp `json:"lastTransitionTime"`
}

// emptied keeps only the room that the lists have.
func (s *commonStatus) emptied() *commonStatus {
	empty := func(list []jsonCondition) []jsonCondition {
		if cap(list) > 64 { // or one huge list would slow every later object
			return nil
		}
		clear(list[:cap(list)])
		return list[:0]
	}
	v1beta2, conditions, v1beta1 := empty(s.V1Beta2.Conditions), empty(s.Conditions), empty(s.Deprecated.V1Beta1.Conditions)
	*s = commonStatus{}
	s.V1Beta2.Conditions, s.Conditions, s.Deprecated.V1Beta1.Conditions = v1beta2, conditions, v1beta1
	return s
}

func (s *commonStatus) conditions(version string) (all []condition) {
	lists := [...][]jsonCondition{s.V1Beta2.Conditions, s.Conditions, s.Deprecated.V1Beta1.Conditions}
	firstLegacy := 2
	if version == "v1beta1" || len(lists[0]) > 0 {
		firstLegacy = 1
	}
	all = slices.Grow(all, len(lists[0])+len(lists[1])+len(lists[2]))
	for i, list := range lists {
		for _, c := range list {
			all = append(all, condition{
				Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message, Since: time.Time(c.LastTransitionTime), isLegacy: i >= firstLegacy,
			})
		}
	}
	return all
}

func (o *Object) fillMachine(spec machineSpec, status *commonStatus) {
	o.ClusterName, o.version, o.FailureDomain, o.providerID = spec.ClusterName, spec.Version, spec.FailureDomain, spec.ProviderID
	o.minReadySeconds, o.readinessGates = spec.MinReadySeconds, spec.ReadinessGates
	o.NodeName, o.certificatesExpire, o.phaseSince = status.NodeRef.Name, time.Time(status.CertificatesExpiryDate), time.Time(status.LastUpdated)
	if f := cmp.Or(status.terminalFailure, status.Deprecated.V1Beta1.terminalFailure); f != (terminalFailure{}) && !o.isRecent {
		// It fails only the legacy health condition. The new-style one stays True for good.
		o.conditions = slices.DeleteFunc(o.conditions, func(c condition) bool {
			return c.Type == conditionHealthCheck && c.Status == "True" && !c.isLegacy
		})
		o.conditions = append(o.conditions, condition{Type: conditionFailure, Status: "True", Reason: f.Reason, Message: f.Message, Since: o.created})
	}
}

func (o *Object) fill(d *document, t typeMeta, status *commonStatus) error {
	err := decodePart("status", d.Status, status)
	// From 1.11 on, an object is stored as v1beta2. Served as v1beta1, it carries what the conversion lost.
	o.conditions, o.isRecent = status.conditions(t.version), t.version == "v1beta2" || has(o.Annotations, annotationConverted)

	switch {
	case err != nil, t.kind == kindNode:
	case t.kind == kindMachine:
		var spec machineSpec
		err = decodePart("spec", d.Spec, &spec)
		o.fillMachine(spec, status)
	case t.kind == kindCluster:
		o.cluster, o.ClusterName = new(clusterFields), o.Name
		err = o.cluster.decode(d)
	case t.kind == kindSet, t.kind == kindDeployment:
		o.pool = new(poolFields)
		err = cmp.Or(decodePart("spec", d.Spec, o.pool), decodePart("status", d.Status, &o.pool.status))
		o.ClusterName = o.pool.ClusterName
	case t.kind == kindHealthCheck:
		o.check = new(checkFields)
		err = decodePart("spec", d.Spec, o.check)
		o.ClusterName = o.check.ClusterName
	case t.isControlPlane():
		o.controlPlane, o.ClusterName = new(controlPlaneFields), d.Metadata.owningCluster()
		err = o.controlPlane.decode(d, t.kind)
	}
	return err
}

type timestamp = transcode.Time

// An intOrString is a limit as it was written, or blank.
type intOrString struct {
	text  string
	isSet bool
}

// UnmarshalJSON fails as the json package does, so that it adds the name of the field.
func (v *intOrString) UnmarshalJSON(data []byte) error {
	var number json.Number
	if v.isSet = string(data) != "null"; json.Unmarshal(data, &v.text) == nil {
		return nil
	}
	if json.Unmarshal(data, &number) != nil {
		return &json.UnmarshalTypeError{Value: "not a number or a string"}
	}
	v.text = number.String()
	return nil
}
