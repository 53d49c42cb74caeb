package capi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// Machines and Nodes are many, so they are copied field by field. The other kinds go through JSON.

func machineObject(m *clusterv1.Machine) *anycapi.Object {
	o := &anycapi.Object{
		Kind: "Machine", Namespace: m.Namespace, Name: m.Name, UID: string(m.UID), Labels: m.Labels, Annotations: m.Annotations,
		Created: m.CreationTimestamp.Time, ClusterName: m.Spec.ClusterName,
		Version: m.Spec.Version, FailureDomain: m.Spec.FailureDomain, ProviderID: m.Spec.ProviderID, NodeName: m.Status.NodeRef.Name,
		Conditions: make([]anycapi.Condition, 0, len(m.Status.Conditions)+len(m.GetV1Beta1Conditions())),
	}
	if m.DeletionTimestamp != nil {
		o.Deleted = m.DeletionTimestamp.Time
	}
	if ref := metav1.GetControllerOfNoCopy(m); ref != nil {
		o.Controller = anycapi.Reference{Kind: ref.Kind, Name: ref.Name, UID: string(ref.UID)}
	}
	for _, c := range m.Status.Conditions {
		o.Conditions = append(o.Conditions, anycapi.Condition{
			Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.Time,
		})
	}
	for _, c := range m.GetV1Beta1Conditions() {
		o.Conditions = append(o.Conditions, anycapi.Condition{
			Type: string(c.Type), Status: string(c.Status), Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.Time,
		})
	}
	return o
}

func nodeObject(node *corev1.Node) *anycapi.Object {
	o := &anycapi.Object{Kind: "Node", Name: node.Name}
	for _, c := range node.Status.Conditions {
		o.Conditions = append(o.Conditions, anycapi.Condition{Type: string(c.Type), Status: string(c.Status), Since: c.LastTransitionTime.Time})
	}
	return o
}

// byType returns shallow copies with a blank TypeMeta, so that the Go type alone says what they are.
func byType[T any, P interface {
	*T
	runtime.Object
}](objects ...P) (copies []P) {
	for _, o := range objects {
		if o != nil {
			c := P(new(*o))
			c.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
			copies = append(copies, c)
		}
	}
	return copies
}
