package capi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"

	"github.com/machinepolicy/machinepolicy/anycapi"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// KubeadmControlPlane returns the plan for kcp; see [anycapi.Objects.ControlPlane].
// It has no time, so rollout.after and rollout.before count only through the UpToDate condition.
func (o Objects) KubeadmControlPlane(kcp *controlplanev1.KubeadmControlPlane) (rollout.ControlPlane, error) {
	return o.controlPlane(byType(kcp))
}

// ControlPlane returns the plan for the control plane of any provider, given the
// replicas and Kubernetes version in its spec. Set [Objects.Conditions] to those
// that the provider reports. It reads the owner's kind, metadata and status, but not
// its spec. So the plan has stacked etcd, a surge and the default retry limits.
//
// It is an error if a record cannot be read.
//
// Deprecated: Use [anycapi.Objects.ControlPlane], which reads the spec too.
func (o Objects) ControlPlane(owner metav1.Object, replicas int32, version string) (rollout.ControlPlane, error) {
	v := reflect.Indirect(reflect.ValueOf(owner))
	if !v.IsValid() {
		return rollout.ControlPlane{}, errNilOwner
	}
	var contract anyControlPlane
	read := struct {
		*metav1.TypeMeta
		Status *json.RawMessage
	}{&contract.TypeMeta, &contract.Status}
	text, err := json.Marshal(owner)
	if err := cmp.Or(err, json.Unmarshal(text, &read)); err != nil {
		return rollout.ControlPlane{}, fmt.Errorf("capi: the owner %q: %w", owner.GetName(), err)
	}
	// A client leaves the kind and the version to the Go type. Of the version, only v1beta2 changes a rule.
	contract.Kind = cmp.Or(contract.Kind, v.Type().Name())
	if !strings.HasSuffix(contract.Kind, "ControlPlane") {
		contract.Kind = ""
	}
	isRecent := path.Base(cmp.Or(contract.APIVersion, v.Type().PkgPath())) == controlplanev1.GroupVersion.Version
	if contract.APIVersion = ""; isRecent {
		contract.APIVersion = controlplanev1.GroupVersion.String()
	}
	contract.Spec.Replicas, contract.Spec.Version = replicas, version
	contract.Metadata = metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: owner.GetName(), UID: owner.GetUID(), DeletionTimestamp: owner.GetDeletionTimestamp(),
		Labels: owner.GetLabels(), Annotations: owner.GetAnnotations(),
	}
	return o.controlPlane(contract)
}

// anyControlPlane has the fields that every provider's has. Its name is the kind of one that has none.
type anyControlPlane struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int32  `json:"replicas"`
		Version  string `json:"version"`
	} `json:"spec"`
	Status json.RawMessage `json:"status,omitempty"`
}

func (o Objects) controlPlane(owner any) (rollout.ControlPlane, error) {
	objects, err := o.read(lists{machines: where(o.Machines, all)})
	if err != nil {
		return rollout.ControlPlane{}, err
	}
	return ours(objects.ControlPlane(owner, time.Time{}))
}

// FormatAttempt returns a repair's record in Cluster API's format; see [anycapi.FormatAttempt].
// [anycapi.Objects.Records] has all that a step leaves to store.
func FormatAttempt(a health.Attempt) string { return anycapi.FormatAttempt(a) }
