package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/util/test/builder"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// startServer runs a real kube-apiserver and etcd on loopback, with Cluster API's CRDs.
func startServer(t *testing.T) *rest.Config {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("set KUBEBUILDER_ASSETS to a folder with kube-apiserver and etcd, such as DIR/bin after `micromamba create -p DIR -c conda-forge kubernetes-server=1.34.3 etcd`")
	}
	ctrl.SetLogger(logr.Discard())
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	require.NoError(t, err)
	env := &envtest.Environment{
		UseExistingCluster:    new(false), // whatever the environment says
		ErrorIfCRDPathMissing: true,
		CRDs:                  []*apiextensionsv1.CustomResourceDefinition{builder.GenericInfrastructureMachineCRD.DeepCopy(), builder.GenericInfrastructureMachineTemplateCRD.DeepCopy()},
		// A busy machine can take longer than the defaults allow.
		ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
	}
	for _, crd := range []string{
		"core/config/crd/bases/cluster.x-k8s.io_clusters.yaml",
		"core/config/crd/bases/cluster.x-k8s.io_machines.yaml",
		"controlplane/kubeadm/config/crd/bases/controlplane.cluster.x-k8s.io_kubeadmcontrolplanes.yaml",
		"bootstrap/kubeadm/config/crd/bases/bootstrap.cluster.x-k8s.io_kubeadmconfigs.yaml",
	} {
		env.CRDDirectoryPaths = append(env.CRDDirectoryPaths, filepath.Join(strings.TrimSpace(string(module)), crd))
	}
	env.ControlPlane.GetAPIServer().Configure().Set("bind-address", "127.0.0.1").Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config, err := env.Start()
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	require.NoError(t, err)
	return config
}

// startController runs a controller with an empty cache, until stop is called or the test ends.
func startController(t *testing.T, server *rest.Config, namespace string, r *reconciler, w *wire) (stop func()) {
	config := rest.CopyConfig(server)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return w.around(next) })
	options := managerOptions(namespace)
	options.Controller.SkipNameValidation = new(true) // several run in this process
	manager, err := ctrl.NewManager(config, options)
	require.NoError(t, err)
	require.NoError(t, r.register(manager))

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, manager.Start(ctx)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
