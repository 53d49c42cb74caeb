// Controller runs control planes of Cluster API Machines, with no selection logic
// of its own. It is meant to be copied.
//
// Usage:
//
//	controller -namespace NAME [-kubeconfig FILE]
//
// It creates and deletes the Machines of every KubeadmControlPlane in the
// namespace, so do not run it beside Cluster API's own controller for that kind.
// It can take over from that one: Machines that are up to date stay. Do not change
// the spec while neither runs.
//
// Two jobs need the workload cluster, and are left to the provider that copies it:
// reporting each Machine's API server and etcd conditions, and the two calls at the
// top of etcd.go. Without those it stops after the first Machine, and says why.
//
// Nor does it do the rest of a control-plane provider's work: certificates, the
// kubeconfig Secret, kubeadm's ConfigMaps, teardown and leader election.
package main

import (
	"errors"
	"flag"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	namespace := flag.String("namespace", "", "the namespace whose control planes to run (required)")
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(*namespace); err != nil {
		klog.Exit(err)
	}
}

func run(namespace string) error {
	if namespace == "" {
		return errors.New("-namespace is required")
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), managerOptions(namespace))
	if err != nil {
		return err
	}
	if err := (&reconciler{memberList: yourMemberList, removeMember: yourRemoveMember}).register(manager); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func managerOptions(namespace string) ctrl.Options {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, controlplanev1.AddToScheme, bootstrapv1.AddToScheme)
	utilruntime.Must(kinds.AddToScheme(scheme))
	return ctrl.Options{
		Scheme:  scheme,
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"}, // none
	}
}
