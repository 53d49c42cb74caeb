module github.com/machinepolicy/machinepolicy/examples

go 1.26.0

require (
	github.com/go-logr/logr v1.4.4
	github.com/machinepolicy/machinepolicy v0.0.0-20261225223246-fca381fe0050
	github.com/machinepolicy/machinepolicy/capi v0.0.0
	github.com/stretchr/testify v1.11.1
	go.yaml.in/yaml/v3 v3.0.4
	golang.org/x/text v0.40.0
	k8s.io/api v0.36.3
	k8s.io/apimachinery v0.36.3
	k8s.io/client-go v0.36.3
	pgregory.net/rapid v1.3.0
	sigs.k8s.io/cluster-api v1.14.2
	sigs.k8s.io/cluster-api/api v1.14.2
	sigs.k8s.io/controller-runtime v0.24.1
	sigs.k8s.io/yaml v1.6.0
)

replace (
	github.com/machinepolicy/machinepolicy => ../
	github.com/machinepolicy/machinepolicy/capi => ../capi
)
