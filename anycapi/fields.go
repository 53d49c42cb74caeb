package anycapi

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/machinepolicy/machinepolicy/internal/transcode"
)

// This file has the JSON form of what all kinds share, and of Machines and Nodes.
// Here and elsewhere, one struct reads both versions, because their fields have different names.

type metadata struct {
	Name              string                         `json:"name"`
	Namespace         string                         `json:"namespace"`
	UID               string                         `json:"uid"`
	Labels            map[string]string              `json:"labels"`
	Annotations       map[string]string              `json:"annotations"`
	CreationTimestamp timestamp                      `json:"creationTimestamp"`
	DeletionTimestamp timestamp                      `json:"deletionTimestamp"`
	OwnerReferences   transcode.Lent[ownerReference] `json:"ownerReferences"`
}

type ownerReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller"`
}

// reset makes o an object that has only its metadata.
func (o *Object) reset(kind string, m *metadata) {
	*o = Object{
		Kind: kind, Namespace: m.Namespace, Name: m.Name, UID: m.UID, Labels: m.Labels, Annotations: m.Annotations,
		Deleted: m.DeletionTimestamp.Time, created: m.CreationTimestamp.Time, isDecoded: true,
	}
	for _, ref := range slices.Backward(m.OwnerReferences) {
		if ref.Controller {
			o.Controller = Reference{Kind: ref.Kind, Name: ref.Name, uid: ref.UID}
		}
	}
}

func (m *metadata) owningCluster() string {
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
	V1Beta2    conditionList             `json:"v1beta2"`
	Conditions transcode.Lent[condition] `json:"conditions"`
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
	Conditions transcode.Lent[condition] `json:"conditions"`
}

func (s *commonStatus) conditions(version string) (current, legacy []condition) {
	if version == "v1beta1" || len(s.V1Beta2.Conditions) > 0 {
		return s.V1Beta2.Conditions, append(slices.Clip(s.Conditions), s.Deprecated.V1Beta1.Conditions...)
	}
	return s.Conditions, s.Deprecated.V1Beta1.Conditions
}

func (o *Object) fillMachine(spec *machineSpec, status *commonStatus) {
	o.ClusterName, o.version, o.FailureDomain, o.providerID = spec.ClusterName, spec.Version, spec.FailureDomain, spec.ProviderID
	o.minReadySeconds, o.readinessGates = spec.MinReadySeconds, spec.ReadinessGates
	o.NodeName, o.certificatesExpire, o.phaseSince = status.NodeRef.Name, status.CertificatesExpiryDate.Time, status.LastUpdated.Time
	if f := cmp.Or(status.terminalFailure, status.Deprecated.V1Beta1.terminalFailure); f != (terminalFailure{}) && !o.isRecent {
		// It fails only the legacy health condition. The new-style one stays True for good.
		o.conditions = slices.DeleteFunc(slices.Clone(o.conditions), func(c condition) bool { return c.Type == conditionHealthCheck && c.Status == "True" })
		o.conditions = append(o.conditions, condition{Type: conditionFailure, Status: "True", Reason: f.Reason, Message: f.Message, Changed: timestamp{Time: o.created}})
	}
}

func (r *decoder) fill(o *Object, d *document, t typeMeta) error {
	status, err := transcode.Read[commonStatus](&r.reader, d.Status)
	if err != nil {
		return inField("status", err)
	}
	// From 1.11 on, an object is stored as v1beta2. Served as v1beta1, it carries what the conversion lost.
	o.isRecent = t.version == "v1beta2" || has(o.Annotations, annotationConverted)
	o.conditions, o.legacy = status.conditions(t.version)

	switch {
	case t.kind == kindMachine:
		spec, err := transcode.Read[machineSpec](&r.reader, d.Spec)
		o.fillMachine(spec, status)
		return inField("spec", err)
	case t.kind == kindCluster:
		o.cluster, o.ClusterName = new(clusterFields), o.Name
		err = o.cluster.decode(r, d)
	case t.kind == kindSet, t.kind == kindDeployment:
		o.pool = new(poolFields)
		err = cmp.Or(decodePart(r, "spec", d.Spec, o.pool), decodePart(r, "status", d.Status, &o.pool.status))
		o.ClusterName, o.pool.Selector.MatchLabels = o.pool.ClusterName, maps.Clone(o.pool.Selector.MatchLabels)
	case t.kind == kindHealthCheck:
		o.check = new(checkFields)
		err = decodePart(r, "spec", d.Spec, o.check)
		o.ClusterName, o.check.Selector.MatchLabels = o.check.ClusterName, maps.Clone(o.check.Selector.MatchLabels)
	case t.isControlPlane():
		o.controlPlane, o.ClusterName = new(controlPlaneFields), d.Metadata.owningCluster()
		err = o.controlPlane.decode(r, d, t.kind)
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
