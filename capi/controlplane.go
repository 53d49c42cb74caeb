package capi

import (
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// KubeadmControlPlane returns the plan for kcp; see [anycapi.Objects.ControlPlane].
func (o Objects) KubeadmControlPlane(kcp *controlplanev1.KubeadmControlPlane) (rollout.ControlPlane, error) {
	return o.controlPlane(byType(kcp))
}

// ControlPlane returns the plan for the control plane of any provider, given the
// replicas and Kubernetes version in its spec. Set [Objects.Conditions] to those
// that the provider reports. The plan has stacked etcd, a surge and no retry limits.
// [anycapi.Objects.ControlPlane] reads those too, for RKE2 and k3s.
//
// It is an error if a retry record cannot be read.
func (o Objects) ControlPlane(owner metav1.Object, replicas int32, version string) (rollout.ControlPlane, error) {
	if v := reflect.ValueOf(owner); owner == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return rollout.ControlPlane{}, errNilOwner
	}
	var contract anyControlPlane
	contract.Spec.Version, contract.Metadata = version, metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: owner.GetName(), UID: owner.GetUID(), DeletionTimestamp: owner.GetDeletionTimestamp(),
		Labels: owner.GetLabels(), Annotations: owner.GetAnnotations(),
	}
	plan, err := o.controlPlane(contract)
	if err == nil {
		plan.Replicas = int(replicas)
	}
	return plan, err
}

// anyControlPlane has the fields that every provider's has. Its name is its kind.
type anyControlPlane struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int32  `json:"replicas"`
		Version  string `json:"version"`
	} `json:"spec"`
}

func (o Objects) controlPlane(owner any) (rollout.ControlPlane, error) {
	objects, err := o.read(onlyMachines)
	if err != nil {
		return rollout.ControlPlane{}, err
	}
	// No time is needed: in this version, the UpToDate condition covers rollout.after.
	return ours(objects.ControlPlane(owner, time.Time{}))
}

// FormatAttempt returns a repair's record in Cluster API's format; see [anycapi.FormatAttempt].
// Store it under [controlplanev1.RemediationInProgressAnnotation], and copy it to new Machines
// under [controlplanev1.RemediationForAnnotation].
func FormatAttempt(a health.Attempt) string { return anycapi.FormatAttempt(a) }
